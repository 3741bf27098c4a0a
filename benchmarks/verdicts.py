"""How often make_diagnoser's verdicts are wrong, or miss a fault that it never saw."""

import functools
from collections import Counter

import numpy as np
from sklearn.covariance import LedoitWolf
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from sklearn_faultdiag import Diagnoser, MultiDomainFeatures
from sklearn_faultdiag.datasets import make_bearing, make_check_valve, make_pump
from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.pipelines import make_diagnoser, make_kpls_kelm
from sklearn_faultdiag.signal import segment

from . import diagnosis_unknown as unknown
from . import harness, machines, protocols


def verdicts(data, splits):
    """Yield the true class and the verdict of every test recording."""
    for train, test in splits:
        trained, tested = data.take(train), data.take(test)
        model = make_diagnoser().fit(trained.X, trained.y, trained.groups)
        for found in model.diagnose(tested.X, tested.groups):
            yield tested.y[tested.groups == found.recording][0], found.verdict


def count_outcomes(data, splits):
    return Counter(
        "Right" if verdict == label else "Unknown" if verdict == "unknown" else "Wrong"
        for label, verdict in verdicts(data, splits)
    )


def new_fault_splits():
    """Leave each fault of the motors out of training, and test on it alone."""
    y = machines.load("motor_sound").y
    return [
        (train[y[train] != fault], test[y[test] == fault])
        for train, test in machines.splits("motor_sound")
        for fault in ("unbalance", "bearing", "brokenbar")
    ]


def count_alarms(pairs):
    """Count from pairs (the recording is healthy, it raised an alarm)."""
    counts = Counter(pairs)
    return counts[True, True], counts[False, False], sum(counts.values())


def diagnoser_alarms(data, splits):
    for label, verdict in verdicts(data, splits):
        yield label in protocols.HEALTHY, verdict == "unknown"


def peer_alarms(fit_rule, data, splits):
    """Judge each recording by a rule, which ``fit_rule`` makes from healthy windows."""
    for train, test in splits:
        is_alarm, tested = fit_rule(data.take(train)), data.take(test)
        for group in np.unique(tested.groups):
            own = tested.take(tested.groups == group)
            yield own.y[0] in protocols.HEALTHY, bool(is_alarm(own.X))


def rms_rule(healthy):
    rms = healthy.X.std(axis=-1)
    limit = rms.mean(axis=0) + 3 * rms.std(axis=0)
    return lambda X: (np.median(X.std(axis=-1), axis=0) > limit).any()


def outlier_rule(detector, healthy):
    model = make_pipeline(MultiDomainFeatures(), StandardScaler(), detector)
    model.fit(healthy.X)
    return lambda X: model.predict(X).mean() < 0


def mahalanobis_rule(healthy):
    def log_bands(X):
        power = np.abs(np.fft.rfft(X)[..., 1:]) ** 2
        bands = power.reshape(*X.shape[:-1], 64, -1).mean(axis=-1)
        return np.log(bands).reshape(len(X), -1)

    def distance(trained, tested):
        return np.median(LedoitWolf().fit(trained).mahalanobis(tested))

    bands, groups = log_bands(healthy.X), healthy.groups
    limit = max(distance(bands[groups != g], bands[groups == g]) for g in set(groups))
    return lambda X: distance(bands, log_bands(X)) > limit


DETECTORS = {
    "make_diagnoser": diagnoser_alarms,
    **{
        name: functools.partial(peer_alarms, rule)
        for name, rule in {
            "RMS over its mean + 3 deviations": rms_rule,
            "OneClassSVM, 45 features": functools.partial(
                outlier_rule, OneClassSVM(nu=0.05)
            ),
            "IsolationForest, 45 features": functools.partial(
                outlier_rule, IsolationForest(random_state=0)
            ),
            "Mahalanobis distance of log bands": mahalanobis_rule,
        }.items()
    },
}


def ims_set():
    """Train on every fifth of the first 100 snapshots; judge early and late ones."""
    with np.load(resolve_data_home(None) / "ims.npz") as archive:
        numbers = np.r_[0:100:5, 100:500:10, 600:980:10]
        X, groups, _ = segment(list(archive["x"][numbers, 0]), 4096)
    snapshot = numbers[groups]
    y = np.where(snapshot < 532, "healthy", "failing")
    data = protocols.Windows(X.astype(float), y, snapshot, snapshot, snapshot, 20_000.0)
    return data, [(np.flatnonzero(snapshot < 100), np.flatnonzero(snapshot >= 100))]


def healthy_only(data, splits):
    healthy = np.isin(data.y, protocols.HEALTHY)
    return data, [(train[healthy[train]], test) for train, test in splits]


def verdicts_not_wrong():
    for name, data, splits in machines.verdict_sets():
        counts = count_outcomes(data, splits)
        yield {"Machine": name} | {k: counts[k] for k in ("Right", "Unknown", "Wrong")}


def verdicts_healthy_only():
    valves = unknown.simulated(make_check_valve)
    columns = {
        "Four machines": [pair[1:] for pair in machines.healthy_only_sets()],
        "Motors, accelerometer": [
            healthy_only(machines.load("motor_accel"), machines.splits("motor_accel"))
        ],
        "IMS bearing": [ims_set()],
        "Simulated valves": [
            healthy_only(valves, machines.leave_one_out(valves.condition))
        ],
    }
    for name, alarms in DETECTORS.items():
        row = {"Detector": name}
        for column, sets in columns.items():
            pairs = [pair for data, splits in sets for pair in alarms(data, splits)]
            false, missed, total = count_alarms(pairs)
            n_healthy = sum(is_healthy for is_healthy, _ in pairs)
            row[column] = f"{false} of {n_healthy}; {missed} of {total - n_healthy}"
        yield row


def verdicts_new_fault():
    uestc, cwru, hit = protocols.load_uestc, unknown.cwru, protocols.load_hit
    fan_end = functools.partial(cwru, faulty_end="FE", channel="FE")
    cases = [
        ("UESTC", make_diagnoser, uestc, {}),
        ("CWRU", make_diagnoser, cwru, {}),
        ("UESTC, trained at one speed", make_diagnoser, uestc, {"one_condition": True}),
        ("CWRU, fan-end faults and sensor", make_diagnoser, fan_end, {}),
        ("HIT", make_diagnoser, hit, {}),
        ("UESTC, around paper 2", lambda: Diagnoser(make_kpls_kelm()), uestc, {}),
    ]
    for name, machine in ("bearings", make_bearing), ("pumps", make_pump):
        load = functools.partial(unknown.simulated, machine)
        cases.append((f"Simulated {name}, unseen units", make_diagnoser, load, {}))

    def row(name, counts):
        def share(kind, outcome):
            return f"{counts[f'{kind} {outcome}']} of {counts[kind]}" * bool(
                counts[kind]
            )

        return {
            "Data": name,
            "New fault: unknown": share("new", "unknown"),
            "New fault: healthy": share("new", "healthy"),
            "Known state: right": share("known", "kept"),
            "Other rigs: unknown": share("foreign", "unknown"),
        }

    found = [v for _, v in verdicts(machines.load("motor_sound"), new_fault_splits())]
    counts = Counter(f"new {verdict}" for verdict in found) + Counter(new=len(found))
    yield row("Motors, sound", counts)
    for name, make_model, load, options in cases:
        data = load()
        rigs = [rig(window=data.X.shape[-1]) for rig in (uestc, cwru, hit)]
        # The first windows of a recording are enough to show that it is foreign.
        strangers = [rig.take(rig.number < 8) for rig in rigs if rig.fs != data.fs]
        yield row(name, unknown.count_verdicts(make_model, data, strangers, **options))


if __name__ == "__main__":
    harness.publish(verdicts_not_wrong, verdicts_healthy_only, verdicts_new_fault)
