"""For the tests of `compare` and `diff`: runs whose truth is known, and the boxes of a picture."""

import math
import re
from typing import NamedTuple
from xml.etree import ElementTree

# Three subtrees of equal weight, with eight leaves each.
PROGRAM = {
    f"main;{part};{part}{leaf}": 30 + 17 * leaf
    for part in ("parse", "render", "save")
    for leaf in range(8)
}


def folded(profile):
    return "".join(f"{stack} {value}\n" for stack, value in profile.items())


def scaled(profile, **factors):
    """The profile with each stack multiplied by the factors of the functions on it."""
    return {
        stack: value * math.prod(factors.get(frame, 1) for frame in stack.split(";"))
        for stack, value in profile.items()
    }


def sampled(profile, rng, jitter=0.01):
    """One run: sampling error on each stack, and a common factor for the machine's speed."""
    speed = rng.gauss(1, jitter)
    counts = {stack: round(rng.gauss(v * speed, math.sqrt(v))) for stack, v in profile.items()}
    return {stack: count for stack, count in counts.items() if count > 0}


def write_runs(folder, runs):
    folder.mkdir()
    for number, run in enumerate(runs):
        (folder / f"{number}.folded").write_text(folded(run))
    return folder


class Box(NamedTuple):
    name: str
    tooltip: str
    width: float
    redness: int  # red less blue: 0 for grey


def boxes(svg):
    for group in ElementTree.fromstring(svg).iterfind(".//{*}g"):
        title, rect = group.find("{*}title"), group.find("{*}rect")
        if title is not None and rect is not None:
            red, _, blue = map(int, re.findall(r"\d+", rect.get("fill")))
            name, tooltip = title.text.split(" (", 1)
            yield Box(name, tooltip, float(rect.get("width")), red - blue)
