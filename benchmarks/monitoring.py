"""The health monitor on runs to failure, on healthy machines and on other rigs."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats
from sklearn.ensemble import IsolationForest

from sklearn_faultdiag import HealthMonitor, MultiDomainFeatures
from sklearn_faultdiag.datasets import make_run_to_failure
from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.io import read_recording
from sklearn_faultdiag.signal import segment

from .harness import publish

ALARMS = ("alert", "danger")
FEMTO = {
    "1_1": "design",
    "1_2": "design",
    "2_1": "design",
    "3_1": "design",
    "2_2": "check",
    "3_2": "check",
}


def load_run(name):
    """Give snapshots of "ims 1", "ims 3" or "femto 1_1", and the baseline's size."""
    rig, bearing = name.split()
    with np.load(resolve_data_home(None) / f"{rig}.npz") as archive:
        if rig == "ims":
            X = archive["x"][:, [["1", "3"].index(bearing)]]
        else:
            X = archive[f"bearing{bearing}"]
        return X * np.float32(archive["g_per_count"]), 100 if rig == "ims" else 40


def follow(X, n_baseline):
    """Give the state and index of every snapshot, with the baseline's as normal."""
    trend = HealthMonitor().fit(X[:n_baseline]).track(X[n_baseline:])
    state = np.append(["normal"] * n_baseline, trend.state)
    return state, np.append(np.zeros(n_baseline), trend.index)


@functools.cache
def followed(name):
    return follow(*load_run(name))


def first(mask):
    return int(mask.argmax()) if mask.any() else "never"


def is_premature(alarm):
    return alarm[: len(alarm) // 2].mean() > 0.1


def warning(alarm):
    """Count the snapshots of the unbroken alarm that lasts to the end."""
    return int(np.argmin(np.append(alarm[::-1], False)))


def rival_alarms(X, n_baseline):
    """Give the alarms of the simple rules, each of which needs three in a row."""
    rms = X.std(axis=-1)
    usual = rms[:n_baseline]
    features = MultiDomainFeatures().fit_transform(X)
    forest = IsolationForest(random_state=0).fit(features[:n_baseline])
    rules = {
        "RMS over 3 deviations": (rms > usual.mean(0) + 3 * usual.std(0)).any(axis=1),
        "RMS doubled": (rms > 2 * usual.mean(0)).any(axis=1),
        "IsolationForest": forest.predict(features) < 0,
    }
    return {
        name: np.append(
            np.zeros(n_baseline + 2, bool),
            sliding_window_view(over[n_baseline:], 3).all(axis=1),
        )
        for name, over in rules.items()
    }


def monitoring_ims():
    for name, title in [
        ("ims 1", "Bearing 1, which fails (design)"),
        ("ims 3", "Bearing 3, on the same shaft (check)"),
    ]:
        state, _ = followed(name)
        rivals = rival_alarms(*load_run(name))
        yield {
            "Sensor": title,
            "First alert": first(np.isin(state, ALARMS)),
            "First danger": first(state == "danger"),
            "Last normal": int(np.flatnonzero(state == "normal")[-1]),
            "Stopped from": first(state == "stopped"),
            **{rule: first(alarm) for rule, alarm in rivals.items()},
        }


def monitoring_femto():
    for bearing, use in FEMTO.items():
        state, _ = followed(f"femto {bearing}")
        alarms = {"HealthMonitor": np.isin(state, ALARMS)}
        alarms |= rival_alarms(*load_run(f"femto {bearing}"))
        yield {
            "Bearing": f"{bearing} ({use})",
            "Life": len(state),
            **{
                rule: f"{warning(alarm)}{', premature' if is_premature(alarm) else ''}"
                for rule, alarm in alarms.items()
            },
            "Alarms that ended": int(np.sum(np.diff(1 * alarms["HealthMonitor"]) < 0)),
            "Last state": state[-1],
        }


def monitoring_simulated():
    """Five healthy lives a row, with running in, stops and a 10% drift of load."""
    # Seeds below 100 were used in the design.
    for knocks in 0.02, 0.2:
        states, indices, mistaken = [], [], 0
        for seed in range(100, 105):
            life = make_run_to_failure(
                2100, defect=None, knocks=knocks, stops=0.05, random_state=seed
            )
            state, index = (values[100:] for values in follow(life.data, 100))
            mistaken += np.sum((state == "stopped") != life.stopped[100:])
            states += state.tolist()
            indices += index.tolist()
        yield {
            "Snapshots with a knock": f"{knocks:.0%}",
            "Snapshots": len(states),
            "In alarm": int(np.isin(states, ALARMS).sum()),
            "Highest index": f"{max(indices):.2f}",
            "Stopped": states.count("stopped"),
            "Stops missed or invented": int(mistaken),
        }


def _rigs():
    """Yield a rig's name, its window, and (samples, is healthy) for each recording."""
    home = resolve_data_home(None)
    files = sorted((home / "uestc").glob("*/*.mat"))
    found = [(read_recording(file).data, file.parent.name == "N") for file in files]
    yield "UESTC bearings", 4096, found
    with np.load(home / "motor_sound.npz") as archive:
        keys = [key for key in sorted(archive) if "__" in key]
        for motor in sorted({key.split("__")[1].split("-")[0] for key in keys}):
            own = [key for key in keys if f"__{motor}-" in key]
            found = [(archive[key], key.startswith("healthy")) for key in own]
            yield f"Sound of motor {motor}", 4096, found
    with np.load(home / "pump.npz") as archive:
        keys = [key for key in sorted(archive) if "__" in key]
        yield "Pump", 1024, [(archive[key], key.startswith("healthy")) for key in keys]
    with np.load(home / "hit_self_built.npz") as archive:
        found = [(archive[key], key.startswith("Normal")) for key in sorted(archive)]
        yield "HIT bearings", 4096, found


def _share(marks):
    return f"{sum(marks)} of {len(marks)}"


def monitoring_other_rigs():
    """Fit on the first half of each healthy recording; track every second half."""
    for name, window, recordings in _rigs():
        halves = [
            (np.array_split(segment([data], window)[0][:60], 2), is_healthy)
            for data, is_healthy in recordings
        ]
        baseline = np.concatenate([X for (X, _), is_healthy in halves if is_healthy])
        monitor = HealthMonitor().fit(baseline)
        states = {True: [], False: []}
        for (_, X), is_healthy in halves:
            states[is_healthy].append(monitor.track(X).state[-1])
        yield {
            "Rig": name,
            "Snapshots in the baseline": len(baseline),
            "Healthy, but not called normal": _share(
                [state != "normal" for state in states[True]]
            ),
            "Faulty, but called normal or stopped": _share(
                [state in ("normal", "stopped") for state in states[False]]
            ),
            "Faulty, and called a sensor fault": states[False].count("sensor fault"),
        }


def line_interval(logs):
    """Give 90% bounds on when a straight line through the log index reaches danger."""
    line = stats.linregress(np.arange(len(logs)), logs)
    if not line.slope > 3 * line.stderr:
        return None
    ahead, n = np.arange(1, 5000), len(logs)
    distance = n - 1 + ahead - (n - 1) / 2
    # The prediction interval of a new point, from the slope's standard error.
    error = line.stderr * np.sqrt((n + 1) * (n**2 - 1) / 12 + distance**2)
    margin = stats.t.ppf(0.95, n - 2) * error
    expected = line.intercept + line.slope * (n - 1 + ahead)
    return [np.searchsorted(expected + m, np.log(2)) + 1 for m in (margin, -margin)]


def recent_line_interval(logs):
    return line_interval(logs[-30:])


def random_walk_interval(logs):
    """Likewise for a random walk, whose drift is uncertain too."""
    if line_interval(logs) is None:
        return None
    # The index is the least of three scores, so only every third is independent.
    steps = np.diff(logs[::-3][::-1])
    drift, sigma = steps.mean(), steps.std(ddof=1)
    rng = np.random.default_rng(0)
    drifts = drift + sigma / np.sqrt(len(steps)) * rng.standard_t(len(steps) - 1, 400)
    walks = np.cumsum(drifts[:, None] + sigma * rng.standard_normal((400, 600)), axis=1)
    crossed = logs[-1] + walks >= np.log(2)
    ahead = 3 * np.where(crossed.any(axis=1), crossed.argmax(axis=1) + 1, 600)
    return np.quantile(ahead, [0.05, 0.95])


def monitoring_time_to_danger():
    """Try three 90% intervals at every third snapshot of alert, from the twelfth on."""
    simulated = (make_run_to_failure(400, random_state=k).data for k in range(100, 120))
    sets = {
        "Real": [followed(name) for name in ["ims 1", *(f"femto {b}" for b in FEMTO)]],
        "Simulated": [follow(X, 100) for X in simulated],
    }
    methods = {
        "Line through the whole alert": line_interval,
        "Line through the last 30": recent_line_interval,
        "Random walk with drift": random_walk_interval,
    }
    for title, runs in sets.items():
        for name, method in methods.items():
            found = [list(_intervals(*run, method)) for run in runs]
            low, high, truth = np.array([row for rows in found for row in rows]).T
            yield {
                "Runs": title,
                "Method": name,
                "Runs with an interval": f"{sum(map(bool, found))} of {len(runs)}",
                "Intervals": len(truth),
                "Held": f"{np.mean((low <= truth) & (truth <= high)):.0%}",
                "Danger came sooner": f"{np.mean(truth < low):.0%}",
                "Median of latest / earliest": f"{np.median(high / low):.1f}",
            }


def _intervals(state, index, method):
    danger, start = int(np.argmax(state == "danger")), 0
    for now in range(danger):
        if state[now] != "alert":
            start = now + 1
        elif (n := now + 1 - start) >= 12 and n % 3 == 0:
            bounds = method(np.log(index[start : now + 1]))
            if bounds is not None:
                yield *bounds, danger - now


if __name__ == "__main__":
    publish(
        monitoring_ims,
        monitoring_femto,
        monitoring_simulated,
        monitoring_other_rigs,
        monitoring_time_to_danger,
    )
