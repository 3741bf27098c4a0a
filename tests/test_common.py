"""scikit-learn's own checks, and ours of the documentation, on the public API."""

import inspect
import re
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import sklearn_faultdiag as fd

DECOMPOSERS = [
    fd.EMDTransformer(),
    fd.EEMDTransformer(n_trials=3),
    fd.CEEMDANTransformer(n_trials=3),
    fd.MEEMDTransformer(n_pairs=2),
    fd.VMDTransformer(),
]
EXTRACTORS = [
    fd.ARSpectrumEnergy(),
    fd.EntropyFeatures(),
    fd.MultiDomainFeatures(),
    fd.MultiChannelFeatures(),
    fd.EnvelopeFeatures(100, 10, {"outer": 3.1}),
    fd.SpectralProfile(),
    fd.PerWindow(make_pipeline(fd.EMDTransformer(2), fd.ARSpectrumEnergy())),
]
# tests/kernel_models and tests/diagnosis run the same checks on these.
CHECKED_ELSEWHERE = {
    fd.AugmentedClassifier,
    fd.BlendedClassifier,
    fd.Diagnoser,
    fd.HealthMonitor,
    fd.NoveltyDetector,
    fd.ELMClassifier,
    fd.KPLSReducer,
    fd.WaveletKELMClassifier,
    fd.WaveletKELMClassifierCV,
    fd.WaveletKELMRegressor,
}
MODULES = ["", ".signal", ".kernels", ".pipelines", ".datasets", ".evaluation"]
MODULES += [".io", ".plot", ".workflow"]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (import_module(f"sklearn_faultdiag{name}") for name in MODULES)
    for name in module.__all__
}

# The checks use windows of a few samples, for which orders are lowered with a warning.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def name_of(estimator):
    return type(estimator).__name__


def test_every_estimator_is_checked():
    classes = [item for item in PUBLIC.values() if isinstance(item, type)]
    estimators = {cls for cls in classes if issubclass(cls, BaseEstimator)}
    assert estimators == {*map(type, DECOMPOSERS + EXTRACTORS), *CHECKED_ELSEWHERE}


@pytest.mark.parametrize("estimator", DECOMPOSERS + EXTRACTORS, ids=name_of)
def test_estimator_checks(estimator):
    results = estimator_checks.check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("estimator", DECOMPOSERS + EXTRACTORS, ids=name_of)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_set_output_transform_polars",
    ],
)
def test_names_and_containers(estimator, check, request):
    if estimator in DECOMPOSERS and re.search("output_transform_p", check):
        request.applymarker(pytest.mark.xfail(reason="3-D modes cannot be a frame"))
    getattr(estimator_checks, check)(name_of(estimator), clone(estimator))


# A generator, as scikit-learn 1.8.0's parametrize_with_checks gives: see conftest.py.
@pytest.mark.parametrize("name", (name for name in dir(fd)))
def test_a_star_import_gives_every_name_but_the_subpackages(name):
    namespace = {}
    exec("from sklearn_faultdiag import *", namespace)
    assert (name in namespace) != inspect.ismodule(getattr(fd, name))


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_documented(name):
    item = PUBLIC[name]
    if isinstance(item, type) and issubclass(item, Exception):
        parameters = []
    else:
        parameters = inspect.signature(item).parameters
    headings = re.findall(
        r"^[ *]*([\w, ]+) : ", inspect.getdoc(item), flags=re.MULTILINE
    )
    assert set(parameters) <= set(", ".join(headings).split(", "))


@pytest.mark.parametrize("name", PUBLIC)
def test_the_reference_lists_every_name(name):
    reference = (Path(__file__).parent.parent / "docs" / "api.rst").read_text("utf-8")
    assert name.removeprefix("sklearn_faultdiag.") in reference.split()


def test_the_map_of_the_code_lists_the_folders_in_the_enforced_order():
    root = Path(__file__).parent.parent
    text = (root / "docs" / "contributing.rst").read_text("utf-8")
    mapped = [re.findall(r"``(\w+)``", row) for row in re.findall(r"\* - (``.*)", text)]
    settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    assert mapped == [layer.split(" | ") for layer in layers[1:]]
    folders = {
        path.parent.name for path in Path(fd.__file__).parent.glob("*/__init__.py")
    }
    assert {name for layer in mapped for name in layer} == folders
