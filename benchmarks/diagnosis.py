"""The accuracy of make_diagnoser, beside its peers. Needs the real recordings."""

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

from sklearn_faultdiag.evaluation import RecordingSplit
from sklearn_faultdiag.pipelines import make_diagnoser

from . import harness, machines, protocols
from .diagnosis_ablation import other_settings, variants
from .diagnosis_peers import PEERS, mean_accuracy, peer_accuracy

TARGETS = {"load": 99.5, "noise": 97, "speed-uestc": 99, "speed-hit": 90}
TARGETS |= {"motor_sound": 99, "motor_accel": 92, "cooler_fan": 91}


def task(name):
    """Give the windows and splits of a protocol or a machine."""
    source = machines if name in machines.WINDOWS else protocols
    return source.load(name), source.splits(name)


def accuracy(make_model, data, splits):
    """Give the mean balanced accuracy of a model that is told the recordings."""
    scores = []
    for train, test in splits:
        model = make_model().fit(data.X[train], data.y[train], data.groups[train])
        scores.append(
            balanced_accuracy_score(data.y[test], model.predict(data.X[test]))
        )
    return 100 * np.mean(scores)


def with_noisy_copies(data, splits):
    """Add copies of the training rows, in white noise at the diagnoser's levels."""
    ((train, test),) = splits
    copies = [
        data.take(train)._replace(X=protocols.add_white_noise(data.X[train], snr, seed))
        for seed, snr in enumerate([16, 4, -4], 1)
    ]
    columns = zip(data[:-1], *(copy[:-1] for copy in copies), strict=True)
    longer = protocols.Windows(*map(np.concatenate, columns), data.fs)
    return longer, [(np.r_[train, len(data.y) : len(longer.y)], test)]


def diagnosis_accuracy():
    for name in "paper", *TARGETS:
        data, splits = task(name)
        ours = accuracy(make_diagnoser, data, splits)
        if name == "noise":
            data, splits = with_noisy_copies(data, splits)
        yield {"Test": name, "make_diagnoser": f"{ours:.1f}"} | {
            peer: f"{peer_accuracy(peer, data, splits, 'balanced_accuracy'):.1f}"
            for peer in PEERS
        }


def diagnosis_other_settings():
    for name, data, splits in other_settings():
        ours = accuracy(make_diagnoser, data, splits)
        yield {"Setting": name, "make_diagnoser": f"{ours:.1f}"} | {
            peer: f"{peer_accuracy(peer, data, splits, 'balanced_accuracy'):.1f}"
            for peer in ("Paper 2", "45 features, forest", "Log-mel, LDA")
        }


def diagnosis_ablation():
    names = "load", "noise", "speed-hit", "motor_accel", "cooler_fan"
    for variant, make_model in variants():
        yield {"Variant": variant} | {
            name: f"{accuracy(make_model, *task(name)):.1f}" for name in names
        }


def diagnosis_chance(n_draws=10):
    """Deal two meaningless labels to UESTC's recordings, eight of each."""
    data = protocols.load("speed-uestc")
    data = data.take(data.number < 15)
    rng = np.random.default_rng(0)
    draws = [(rng.permutation(16) % 2)[data.groups] for _ in range(n_draws)]
    shuffled = StratifiedKFold(4, shuffle=True, random_state=0)
    for name, split in (
        (
            "Whole recordings held out",
            lambda y: RecordingSplit(4).split(data.X, y, data.groups),
        ),
        ("Windows shuffled, which leaks", lambda y: shuffled.split(data.X, y)),
    ):
        scores = [
            mean_accuracy(make_diagnoser, data.X, y, list(split(y))) for y in draws
        ]
        yield {
            "Split": name,
            "Accuracy": f"{np.mean(scores):.1f}",
            "Standard error": f"{np.std(scores, ddof=1) / np.sqrt(n_draws):.1f}",
            "Chance": "50",
        }


if __name__ == "__main__":
    harness.publish(
        diagnosis_accuracy,
        diagnosis_other_settings,
        diagnosis_ablation,
        diagnosis_chance,
    )
