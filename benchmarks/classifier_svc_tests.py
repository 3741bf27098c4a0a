"""scikit-learn's own tests of SVC, run with WaveletKELMClassifier in its place.

python -m benchmarks.classifier_svc_tests
"""

import collections
import contextlib
import functools
import os
import tempfile
from unittest import mock

import pytest
from sklearn import svm

from sklearn_faultdiag import WaveletKELMClassifier

from . import harness

# Why tests fail: a row of the manual's table of differences, or a detail of libsvm.
REASONS = {
    "Loss: expects the hinge's coefficients": (
        "libsvm_parameters precomputed tweak_params decision_function "
        "sparse_decision_function"
    ),
    "Weights: zero or negative": (
        "negative_sample_weights_mask_all_samples negative_weight_equal_coeffs "
        "negative_weights_svc_leave_just_one_label "
        "negative_weights_svc_leave_two_labels"
    ),
    "Tied votes": "svc_invalid_break_ties_param svc_ovr_tie_breaking",
    "No effect: max_iter": "libsvm_convergence_warnings timeout",
    "predict_proba: not deprecated, no ``probA_``": (
        "probability_raises_futurewarning svc_nusvc_probA_probB_deprecated"
    ),
    "``coef_``: can be assigned": "immutable_coef_property",
    "Sparse rows: accepted after a dense fit": "bad_input",
    "libsvm: the wording of an error": (
        "svc_nonfinite_params sparse_precomputed unfitted hasattr_predict_proba"
    ),
    "libsvm: internals": "gamma_scale svc_raises_error_internal_representation",
}


class Recorder:
    """A pytest plugin that counts outcomes, and sees which tests fit our class."""

    def __init__(self):
        self.is_used, self.outcomes = False, collections.Counter()
        self.reasons = {
            f"test_{name}": reason
            for reason, names in REASONS.items()
            for name in names.split()
        }

    def pytest_runtest_setup(self):
        self.is_used = False

    def pytest_runtest_logreport(self, report):
        if report.failed:
            name = report.nodeid.split("::")[1].partition("[")[0]
            self.outcomes[
                f"Fail. {self.reasons.get(name, f'Unexplained: {name}')}"
            ] += 1
        elif report.when == "call" and report.passed:
            self.outcomes["Pass" if self.is_used else "Pass, fitting no SVC"] += 1


def classifier_svc_tests():
    recorder, fit = Recorder(), WaveletKELMClassifier.fit

    @functools.wraps(fit)
    def noted_fit(*args, **kwargs):
        recorder.is_used = True
        return fit(*args, **kwargs)

    with (
        mock.patch.object(svm, "SVC", WaveletKELMClassifier),
        mock.patch.object(WaveletKELMClassifier, "fit", noted_fit),
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),  # Here, pytest would load this project's conftest.
    ):
        options = "-q", "--tb=no", "-c", os.devnull, "-p", "no:cacheprovider"
        pytest.main([*options, "--pyargs", "sklearn.svm.tests"], plugins=[recorder])
    for outcome, count in recorder.outcomes.most_common():
        yield {"Outcome": outcome, "Tests": count}


if __name__ == "__main__":
    harness.publish(classifier_svc_tests)
