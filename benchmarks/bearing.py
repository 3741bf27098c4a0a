"""The *bearing* protocol: name the fault of a bearing that was never trained on.

After Vieira et al. (arXiv 2509.22267), on the 72 CWRU fault recordings at 12 kHz. Each
gives ten windows of a second from both sensors; the sensor far from the fault counts
as healthy. For each end and type of fault, one size is held out at random. Healthy
rows come from one sensor in training and from the other in testing, both ways round.

`envelope_levels` gives the scores that EnvelopeFeatures reaches with no training.
"""

import functools

import numpy as np
from scipy.io import loadmat
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch

from benchmarks import harness, protocols
from sklearn_faultdiag import (
    EnvelopeFeatures,
    MultiDomainFeatures,
    WaveletKELMClassifier,
)
from sklearn_faultdiag.datasets import fetch_cwru, make_bearing
from sklearn_faultdiag.datasets._cwru import FAULT_ORDERS
from sklearn_faultdiag.datasets._download import resolve_data_home

FS = 12_000
ENDS = ("DE", "FE")
FAULTS = {"inner": "IR", "outer": "OR", "ball": "B"}
SIZES = ("007", "014", "021")
N_DRAWS = 50
TARGET = 0.93
NOMINAL_RPM = np.array([1797, 1772, 1750, 1730])


@functools.cache
def load():
    """Return a row per window and sensor, those of the drive end's sensor first."""
    cwru = fetch_cwru(
        load=[0, 1, 2, 3],
        faulty_end=ENDS,
        channel=ENDS,
        healthy=False,
        window=FS,
        download_if_missing=False,
    )
    kept = cwru.offsets < 10 * FS
    bearing, sensor = np.tile(cwru.bearing[kept], 2), np.repeat(ENDS, kept.sum())
    return Bunch(
        X=cwru.data[kept].swapaxes(0, 1).reshape(-1, FS),
        bearing=bearing,
        sensor=sensor,
        healthy=~np.char.startswith(bearing, sensor),
        shaft_frequency=np.tile(NOMINAL_RPM[cwru.load[kept]] / 60, 2),
    )


def splits(all_healthy):
    """Yield masks of training and test rows.

    A healthy row stays on its recording's side of the split, as in Vieira et al.'s
    code, unless ``all_healthy``: then each side has every healthy row of its sensor.
    """
    data, rng = load(), np.random.default_rng(0)
    for _ in range(N_DRAWS):
        held_out = [
            f"{end}_{code}{rng.choice(SIZES)}"
            for end in ENDS
            for code in FAULTS.values()
        ]
        tested = np.isin(data.bearing, held_out)
        for end in ENDS:
            yield tuple(
                np.where(data.healthy, sensor & (side | all_healthy), side)
                for side, sensor in [
                    (~tested, data.sensor == end),
                    (tested, data.sensor != end),
                ]
            )


def protocol_row(name, features, *, all_healthy=False, target=None):
    data = load()
    labels = [
        ~data.healthy & (np.char.find(data.bearing, f"_{code}") > 0)
        for code in FAULTS.values()
    ]
    model = make_pipeline(
        StandardScaler(),
        WaveletKELMClassifier(C=0.1, gamma=1 / (9 * features.shape[1])),
    )

    def auroc(y, train, test):
        model.fit(features[train], y[train])
        return roc_auc_score(y[test], model.decision_function(features[test]))

    aurocs = np.array(
        [[auroc(y, *masks) for y in labels] for masks in splits(all_healthy)]
    )
    macro, draws = aurocs.mean(), aurocs.reshape(N_DRAWS, -1).mean(axis=1)
    by_fault = zip(FAULTS, aurocs.mean(axis=0), strict=True)
    return {
        "Features": name,
        **{fault.capitalize(): f"{value:.3f}" for fault, value in by_fault},
        "Macro AUROC": f"{macro:.3f}",
        "Standard error over draws": f"{draws.std(ddof=1) / N_DRAWS**0.5:.3f}",
        "Target": f"{target}, {'met' if macro >= target else 'missed'}"
        if target
        else "",
    }


def envelope_features(**parameters):
    data = load()
    return np.vstack(
        [
            EnvelopeFeatures(FS, None, FAULT_ORDERS[end], **parameters).fit_transform(
                data.X[data.sensor == end],
                shaft_frequency=data.shaft_frequency[data.sensor == end],
            )
            for end in ENDS
        ]
    )


def bearing_protocol():
    """Score 50 draws, with a standardised kernel ELM for each type of fault.

    The first row splits as the authors' code does (gama-ufsc/bearing-data-leakage on
    GitHub), so that no recording is on both sides. Their best macro AUROC is 0.855.

    These figures are optimistic. There are only 18 damaged bearings, all on one rig,
    and the standard error counts only the draws. About 65 designs were scored on this
    protocol, from 0.85 to 0.93 in the second row, and the hump and comb features were
    chosen after looking at its errors. Most remaining errors are the drive end's 0.014
    inch outer-race defect, and ball defects that both sensors pick up about equally.
    """
    features = envelope_features()
    yield protocol_row("EnvelopeFeatures", features, target=TARGET)
    name = "The same, with every healthy row of a sensor on its side"
    yield protocol_row(name, features, all_healthy=True, target=TARGET)
    name = 'EnvelopeFeatures(band="kurtosis")'
    yield protocol_row(name, envelope_features(band="kurtosis"))
    extractor = MultiDomainFeatures(FS)
    features = extractor.fit_transform(load().X)
    yield protocol_row("MultiDomainFeatures", features)
    is_rms = extractor.get_feature_names_out() == "time_rms"
    yield protocol_row("RMS alone", features[:, is_rms])


def levels_row(name, X, fs, speeds, truth="healthy", orders=FAULT_ORDERS["DE"]):
    """Summarise the inner, outer and ball scores of windows whose fault is known."""
    extractor = EnvelopeFeatures(fs, None, orders)
    table = extractor.fit_transform(X, shaft_frequency=speeds)
    names = list(extractor.get_feature_names_out())
    scores = table[:, [names.index(f"{fault}_score") for fault in FAULTS]]
    present = np.broadcast_to(truth, len(X))[:, None] == np.array(list(FAULTS))
    stands_out = scores > extractor.STANDS_OUT
    false_lines = (stands_out & ~present).any(axis=1)
    named = stands_out & (scores == scores.max(axis=1, keepdims=True))
    return {
        "Signals": name,
        "Windows": f"{len(X)} of {X.shape[1] / fs:.2g} s",
        "True fault, median dB": f"{np.median(scores[present]):.1f}"
        if present.any()
        else "",
        "Absent faults, highest dB": f"{scores[~present].max():.1f}",
        "An absent fault stands out": f"{false_lines.mean():.0%}",
        "Verdict right": f"{(named == present).all(axis=1).mean():.0%}",
    }


def envelope_levels():
    """Give the scores from which `STANDS_OUT` and `STRONG` were set.

    The verdict is the highest of the inner, outer and ball scores if it stands out, and
    otherwise "healthy". The healthy HIT recordings have weak lines at the race
    frequencies of 1,200 rpm, whatever speed they are labelled with.
    """
    rng = np.random.default_rng(0)
    for n_windows, n_times in (2000, 2048), (2000, FS), (100, 10 * FS):
        yield levels_row("White noise", rng.normal(size=(n_windows, n_times)), FS, 29.5)

    simulated = make_bearing(n_windows=5, window=FS)
    for name, rows in (
        ("Simulated, healthy", simulated.target == "healthy"),
        ("Simulated, faulty", simulated.target != "healthy"),
    ):
        speeds, truth = simulated.shaft_frequency[rows], simulated.target[rows]
        yield levels_row(name, simulated.data[rows], FS, speeds, truth)

    for end in ENDS:
        cwru = fetch_cwru(
            channel=end, faults="B007", window=FS, download_if_missing=False
        )
        X = cwru.data[cwru.target == "healthy"]
        name, speed = f"CWRU, healthy, {end}", NOMINAL_RPM[0] / 60
        yield levels_row(name, X, FS, speed, orders=FAULT_ORDERS[end])
    data = load()
    for end in ENDS:
        for fault, code in FAULTS.items():
            rows = ~data.healthy & np.char.startswith(data.bearing, f"{end}_{code}")
            name, speeds = f"CWRU, {fault}, {end}", data.shaft_frequency[rows]
            yield levels_row(name, data.X[rows], FS, speeds, fault, FAULT_ORDERS[end])

    # The bearing of this rig is not known; any orders serve for a healthy one.
    for n_times in 20_000, 260_000:
        uestc = protocols.load_uestc(n_times)
        uestc = uestc.take(uestc.y == "N")
        yield levels_row("UESTC, healthy", uestc.X, uestc.fs, uestc.condition / 60)

    # The lines of this rig lie at the orders of CWRU's drive-end bearing.
    for n_times in 51_200, 245_760:
        hit = protocols.load_hit(n_times)
        truth = np.array([{"I": "inner", "O": "outer"}.get(y[0], "") for y in hit.y])
        for name, rows in ("HIT, healthy", truth == ""), ("HIT, faulty", truth != ""):
            speeds = hit.condition[rows] / 60
            yield levels_row(name, hit.X[rows], hit.fs, speeds, truth[rows])

    path = resolve_data_home(None) / "formats" / "mat" / "mfpt_inner_race.mat"
    mfpt = loadmat(path, simplify_cells=True)
    X, fs, speed = (mfpt["bearing"][key] for key in ("gs", "sr", "rate"))
    rates = {"inner": mfpt["BPFI"], "outer": mfpt["BPFO"], "ball": 2 * mfpt["BSF"]}
    orders = {fault: rate / speed for fault, rate in rates.items()}
    yield levels_row("MFPT, inner", X.reshape(-1, fs), fs, speed, "inner", orders)


if __name__ == "__main__":
    harness.publish(bearing_protocol, envelope_levels)
