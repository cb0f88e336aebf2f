"""The recorded runs with planted changes that the acceptance suite holds."""

import os
from pathlib import Path

from bench.process import ROOT

UNCHANGED = ["same-a", "same-b", "same-c"]


def find() -> Path | None:
    """The folder of groups, each with a run for each round, or None after saying so."""
    folder = Path(os.environ.get("CORPUS", ROOT.parent / "shared/corpus")) / "compare/cpu"
    if folder.is_dir():
        return folder
    print(f"  skipped: there is no {folder}; set CORPUS to the acceptance suite's corpus")
    return None
