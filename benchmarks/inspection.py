"""What `inspect_recording` finds with no training.

The answer is the highest of ``defect_lines``; for a healthy machine, no name is right.
"""

import csv
from collections import Counter
from importlib.resources import files

import numpy as np
from scipy.io import loadmat

from benchmarks import harness
from sklearn_faultdiag.datasets import make_bearing, make_gearbox, make_rotor
from sklearn_faultdiag.datasets._cwru import FAULT_ORDERS
from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.io import Recording
from sklearn_faultdiag.signal import (
    defect_orders,
    estimate_speed,
    resample,
    tacho_speed,
)
from sklearn_faultdiag.workflow import inspect_recording

ERRORS = (-0.05, -0.03, 0.0, 0.03, 0.05)
NOMINAL_RPM = (1797, 1772, 1750, 1730)
CWRU_FAULTS = {"IR": "inner", "OR": "outer", "B": "ball"}
DE = FAULT_ORDERS["DE"]
IMS_ORDERS = defect_orders(16, 0.331, 2.815, 15.17)


def data(name):
    return resolve_data_home(None) / name


def recording(x, fs, **facts):
    return Recording(np.asarray(x).reshape(1, -1), float(fs), ["x"], **facts)


def cwru_signal(number, end):
    variables = loadmat(data(f"cwru/{number}.mat"))
    return next(v for k, v in variables.items() if k.endswith(f"{end}_time")).ravel()


def cwru_cases(end, codes):
    """Yield the recording at the faulty end, its nominal speed, orders and fault."""
    table = files("sklearn_faultdiag.datasets") / "cwru_files.csv"
    for row in csv.DictReader(table.read_text().splitlines()):
        code, size = row["fault"][:-3], row["fault"][-3:]
        is_wanted = (row["faulty_end"], row["fs"]) == (end, "12000") and code in codes
        if is_wanted and size != "028" and data(f"cwru/{row['number']}.mat").exists():
            x, rpm = cwru_signal(row["number"], end), NOMINAL_RPM[int(row["load"])]
            yield recording(x, 12_000), rpm, FAULT_ORDERS[end], CWRU_FAULTS[code]


def hit_cases(healthy, speeds):
    with np.load(data("hit_self_built.npz")) as archive:
        for name in archive.files:
            truth, rpm = {"I": "inner", "O": "outer"}.get(name[0]), name.split("_")[1]
            if (truth is None) == healthy and int(rpm) in speeds:
                yield recording(archive[name], 51_200), int(rpm), DE, truth


def uestc_cases():
    # The bearing of this rig is not known; any orders serve for a healthy one.
    for path in sorted(data("uestc/N").glob("*.mat")):
        rpm = int(path.stem.split("_")[1])
        yield recording(loadmat(path)["Data"], 20_000), rpm, DE, None


def mfpt_cases():
    mfpt = loadmat(data("formats/mat/mfpt_inner_race.mat"), simplify_cells=True)
    x, fs, speed = (mfpt["bearing"][key] for key in ("gs", "sr", "rate"))
    rates = {"inner": mfpt["BPFI"], "outer": mfpt["BPFO"], "ball": 2 * mfpt["BSF"]}
    orders = {fault: float(rate / speed) for fault, rate in rates.items()}
    yield recording(x, fs), 60.0 * speed, orders, "inner"


def simulated_cases(healthy):
    made = make_bearing(8, n_windows=1, window=48_000, random_state=1)
    for x, truth, speed in zip(
        made.data, made.target, made.shaft_frequency, strict=True
    ):
        if (truth == "healthy") == healthy:
            yield recording(x, made.fs), 60 * speed, DE, None if healthy else truth


def named_defect(inspection):
    lines = inspection.defect_lines
    return max(lines, key=lambda line: line["score"])["defect"] if lines else None


def count_answers(cases, errors=ERRORS):
    counts = Counter()
    for signal, rpm, orders, truth in cases:
        for error in errors:
            found = inspect_recording(
                signal, rpm=rpm * (1 + error), fault_orders=orders
            )
            named = named_defect(found)
            counts["Trials"] += 1
            counts[
                "Right" if named == truth else "Wrong name" if named else "Missed"
            ] += 1
            is_raised = found.condition in ("alert", "alarm")
            counts["Unnamed, but in alert"] += is_raised and not named
            counts["Not judged"] += found.condition == "not judged"
            counts["No fault found"] += found.condition == "no fault found"
    columns = (
        "Trials",
        "Right",
        "Missed",
        "Wrong name",
        "Unnamed, but in alert",
        "Not judged",
        "No fault found",
    )
    return {column: counts[column] for column in columns}


def inspection_nameplate():
    """Try each recording with its nominal speed misstated by -5, -3, 0, 3 and 5%.

    "Seen" says whether the rules for naming a race were chosen on such data. The rules
    for ball faults, impulsiveness and faint lines were chosen with every real set here
    in view, so the ball rows and the last three columns are no independent test.

    The alerts on UESTC come from one recording, which has the lines and sidebands of
    some bearing at order 5.6. The healthy HIT recordings labelled 600 and 900 rpm have
    their shaft lines at 20 Hz, so they seem to run at 1,200 rpm.
    """
    healthy_cwru = [
        (recording(cwru_signal(97, end), 48_000), 1797, orders, None)
        for end, orders in FAULT_ORDERS.items()
    ]
    noise = np.random.default_rng(0).normal(size=(100, 24_000))
    for name, seen, cases in [
        ("CWRU, races, drive end", "yes", cwru_cases("DE", ("IR", "OR"))),
        ("CWRU, races, fan end", "no", cwru_cases("FE", ("IR", "OR"))),
        ("CWRU, balls, drive end", "yes", cwru_cases("DE", ("B",))),
        ("CWRU, balls, fan end", "no", cwru_cases("FE", ("B",))),
        ("CWRU, healthy", "yes", healthy_cwru),
        ("HIT, races, 600 and 900 rpm", "yes", hit_cases(False, (600, 900))),
        ("HIT, races, 1,200 rpm", "no", hit_cases(False, (1200,))),
        ("HIT, healthy, 600 and 900 rpm", "yes", hit_cases(True, (600, 900))),
        ("HIT, healthy, 1,200 rpm", "no", hit_cases(True, (1200,))),
        ("UESTC, healthy", "no", uestc_cases()),
        ("MFPT, inner race", "no", mfpt_cases()),
        ("Simulated, faulty", "another seed", simulated_cases(False)),
        ("Simulated, healthy", "another seed", simulated_cases(True)),
        ("White noise", "yes", [(recording(x, 12_000), 1800, DE, None) for x in noise]),
    ]:
        yield {"Recordings": name, "Seen": seen} | count_answers(cases)


def inspection_ims():
    """Every fifth snapshot at the nameplate speed. The rules saw 22 others."""
    with np.load(data("ims.npz")) as archive:
        snapshots = archive["x"]
    for name, channel, numbers, truth in [
        ("Bearing 1, sound: 0 to 520", 0, range(0, 525, 5), None),
        ("Bearing 1, outer race: 550 to 975", 0, range(550, 980, 5), "outer"),
        ("Bearing 3, sound: 0 to 520", 1, range(0, 525, 5), None),
        ("Bearing 1, rig stopped: 982 and 983", 0, (982, 983), None),
    ]:
        cases = [
            (recording(snapshots[i, channel], 20_000), 2000, IMS_ORDERS, truth)
            for i in numbers
        ]
        yield {"Snapshots": name} | count_answers(cases, [0.0])


def replay(x, fs, rpm, period):
    """Play a steady recording at a speed that swings by 20%; return it and its rpm."""
    gain = 1 + 0.2 * np.sin(2 * np.pi * np.arange(len(x)) / fs / period)
    positions = np.cumsum(gain) - gain[0]
    kept, dense = positions < len(x) - 1, resample(x, 1, 8)
    return np.interp(8 * positions[kept], np.arange(len(dense)), dense), rpm * gain[
        kept
    ]


def inspection_changing_speed():
    """Replay the CWRU race faults that are strong when steady, with a period of 4 s.

    Replaying moves the resonances too, which a real machine's would not. The tracking
    was designed with these recordings in view.
    """
    counts = {}
    for end in FAULT_ORDERS:
        for steady, rpm, orders, truth in cwru_cases(end, ("IR", "OR")):
            found = inspect_recording(steady, rpm=rpm, fault_orders=orders)
            if (named_defect(found), found.condition) != (truth, "alarm"):
                continue
            x, trace = replay(steady.data[0], steady.fs, found.rpm, 4.0)
            pulses = np.cumsum(trace) / 60 / steady.fs % 1 < 0.05
            for source, speeds in [
                ("An rpm column", trace),
                ("One tacho pulse a turn", tacho_speed(pulses, steady.fs)),
                ("The signal itself", None),
            ]:
                signal = recording(x, steady.fs, speed_trace=speeds)
                hint = rpm if speeds is None else None
                result = inspect_recording(signal, rpm=hint, fault_orders=orders)
                named = named_defect(result)
                kind = "Missed" if not named else "Wrong name"
                if named == truth:
                    kind = result.defect_lines[0]["strength"].capitalize()
                counts.setdefault(source, Counter())[kind] += 1
    for source, count in counts.items():
        kinds = "Strong", "Possible", "Missed", "Wrong name"
        yield {"Speed from": source} | {kind: count[kind] for kind in kinds}


def speed_from_sound():
    """Compare a car's speed from its cabin sound with its rpm channel.

    This is the run-up of ansys/pyansys-sound, on which the tracker was tuned.
    """
    with np.load(data("run_up.npz")) as archive:
        x, rpm, fs = archive["x"].ravel(), archive["rpm"].ravel(), float(archive["fs"])
    for hint, at in (850, 0), (1150, 0), (3300, 10.5), (4800, 20.5):
        errors = np.abs(estimate_speed(x, fs, hint, at=at) / rpm - 1)
        yield {
            "Hint": f"{hint:,} rpm at {at:g} s",
            "True speed then": f"{rpm[int(at * fs)]:,.0f}",
            "Median error": f"{np.median(errors):.2%}",
            "95th percentile": f"{np.percentile(errors, 95):.2%}",
        }


def inspection_simulated():
    """Inspect twenty simulated machines in each state, at their nameplate speed.

    They have the textbook patterns that the rules look for, so this shows that the
    rules work as described, and not how well they do on real machines.
    """
    rotors = make_rotor(20, n_windows=1, window=20_480, random_state=1)
    gears = make_gearbox(20, n_windows=1, window=40_960, random_state=1)
    for kind, made, facts in [
        ("Rotor", rotors, {"rpm": 1480, "machine_class": "medium-rigid"}),
        ("Gear", gears, {"rpm": 1200, "teeth": gears.teeth}),
    ]:
        for state in dict.fromkeys(made.target):
            answers = Counter()
            for x in made.data[made.target == state]:
                found = inspect_recording(
                    recording(x, made.fs, units=["m/s2"]), **facts
                )
                text = " ".join(conclusion.text for conclusion in found.conclusions)
                causes = (
                    "imbalance",
                    "misalignment",
                    "looseness",
                    "tooth",
                    "eccentric",
                    "bearing",
                )
                answers[
                    " and ".join(c for c in causes if c in text) or found.condition
                ] += 1
            summary = ", ".join(f"{name} {n}" for name, n in answers.most_common())
            yield {"Simulated machine": f"{kind}, {state}", "Conclusions": summary}


if __name__ == "__main__":
    harness.publish(
        inspection_nameplate,
        inspection_ims,
        inspection_changing_speed,
        speed_from_sound,
        inspection_simulated,
    )
