"""One row for each thing that users call, from the other modules' speed tables."""

import csv
import statistics

from .harness import MEASURED, publish

# The table of each row, and the start of the "Work" that it covers there.
ROWS = {
    "EMD": ("emd_speed", ""),
    "EEMD and CEEMDAN": ("ensemble_speed", ""),
    "VMD": ("vmd_speed", ""),
    "``ARSpectrumEnergy``": ("ar_speed", "ARSpectrumEnergy"),
    "``MultiDomainFeatures``": ("multi_domain_speed", ""),
    "Sample entropy": ("entropy_speed", "Sample"),
    "Fuzzy and dispersion entropy": ("entropy_speed", ("Fuzzy", "Dispersion")),
    "``envelope_spectrum``": ("envelope_speed", "envelope_spectrum"),
    "``EnvelopeFeatures``": ("envelope_speed", "EnvelopeFeatures"),
    "``order_track``": ("inspection_speed", "order_track"),
    "``segment``": ("data_speed", "segment"),
    "``resample``": ("data_speed", "resample"),
    "``KPLSReducer``": ("kernel_model_speed", "KPLSReducer"),
    "``WaveletKELMRegressor``": ("kernel_model_speed", "WaveletKELMRegressor"),
    "``WaveletKELMClassifierCV``": ("classifier_search", ""),
    "``make_diagnoser``": ("diagnosis_speed", ""),
    "``evaluate``": ("data_speed", "evaluate"),
    "Reading CSV": ("reading_speed", "CSV"),
    "Reading MAT and WAV": ("reading_speed", ("MAT", "WAV")),
}


def against_fastest_peer(table, start):
    """Give the lowest ratio of each piece of work, with its peer."""
    found = {}
    with (MEASURED / f"{table}.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["Work"].startswith(start) and row["Times as fast"]:
                pair = float(row["Times as fast"]), row["Peer"]
                found[row["Work"]] = min(pair, found.get(row["Work"], pair))
    return list(found.values())


def two_digits(ratio):
    return f"{float(f'{ratio:.2g}'):g}"


def speed_summary():
    for name, source in ROWS.items():
        ratios, peers = zip(*against_fastest_peer(*source), strict=True)
        yield {
            "Ours": name,
            "Median": two_digits(statistics.median(ratios)),
            "Lowest": two_digits(min(ratios)),
            "Compared with": "; ".join(dict.fromkeys(peers)),
        }


if __name__ == "__main__":
    publish(speed_summary)
