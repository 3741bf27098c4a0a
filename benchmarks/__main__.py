"""Remake the manual's tables: python -m benchmarks [speed | accuracy]."""

import subprocess
import sys

SUITES = {
    "speed": [
        "decomposition",
        "vmd_entropy",
        "features",
        "classifiers",
        "classifier_speed",
        "diagnosis_speed",
        "inspection_speed",
        "data",
        "reading",
        "commands",
        "monitoring_speed",
        "speed_summary",
    ],
    "accuracy": [
        "diagnosis",
        "verdicts",
        "bearing",
        "inspection",
        "monitoring",
        "classifier_keel",
        "classifier_svc_tests",
        "explanation",
        "papers",
    ],
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SUITES):
        sys.exit(__doc__)
    for suite in sys.argv[1:] or SUITES:
        for module in SUITES[suite]:
            # A process each, so that none inherits another's threads or memory.
            subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], check=True)
