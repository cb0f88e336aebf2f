"""`scorch sizes` against the published figures of the pprof-breakdown study.

The study's files are in ../shared, so only `make test-corpus` runs this.
"""

import csv
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STUDY = ROOT.parent / "shared/corpus/pprof-breakdown"


def test_the_study_is_matched_and_scorch_is_smallest():
    study = list(csv.DictReader((STUDY / "sizes.csv").read_text().splitlines()))
    names = sorted({row["filename"] for row in study})
    words = [ROOT / "build/scorch", "sizes", "--csv", *(STUDY / name for name in names)]
    rows = csv.DictReader(subprocess.check_output(words, text=True).splitlines())
    ours = {(row["filename"], row["compression"]): row for row in rows}
    for theirs in study:
        row = ours[theirs["filename"], theirs["compression"]]
        for variant in ("plain", "label", "breakdown"):
            assert int(row[variant]) < 1.04 * int(theirs[variant])

    own = [int(ours[name, "none"]["scorch"]) for name in names]
    best = [
        min(int(row[v]) for row in study if row["filename"] == name for v in ("label", "breakdown"))
        for name in names
    ]
    assert len(own) == 8 and max(a / b for a, b in zip(own, best)) <= 0.75
    assert sum(own) <= 0.66 * sum(best)
