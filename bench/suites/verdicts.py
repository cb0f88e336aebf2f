"""How often `compare` is right, on random draws from real recordings with planted changes."""

import json
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import recordings
from bench.harness import Bench

RUNS_A_SIDE = [3, 5, 10]
NULL_DRAWS, PLANTED_DRAWS = 600, 200

Verdict = dict[str, Any]


@dataclass
class Study:
    binary: Path
    groups: dict[str, list[Path]]  # each in the order of the rounds
    runs: int
    rng: random.Random

    def compare(self, base: list[Path], new: list[Path], *options: str) -> Verdict:
        words: list[str | Path] = [self.binary, "compare", "--json", "-j1", *options]
        verdict: Verdict = json.loads(subprocess.check_output([*words, *base, "--vs", *new]))
        return verdict

    @property
    def rounds(self) -> range:
        return range(len(self.groups[recordings.UNCHANGED[0]]))

    def in_turns(self, changed: str | None) -> Verdict:
        """Both sides come from the same rounds, as when they are recorded in turns."""
        base, new = [], []
        for number in self.rng.sample(self.rounds, self.runs):
            first, second = self.rng.sample(recordings.UNCHANGED, 2)
            base.append(self.groups[first][number])
            new.append(self.groups[changed or second][number])
        return self.compare(base, new, "--interleaved")

    def at_random(self) -> Verdict:
        pool = [path for group in recordings.UNCHANGED for path in self.groups[group]]
        drawn = self.rng.sample(pool, 2 * self.runs)
        return self.compare(drawn[: self.runs], drawn[self.runs :], "--interleaved")

    def one_after_the_other(self) -> Verdict:
        start = self.rng.randrange(len(self.rounds) - 2 * self.runs + 1)
        drawn = [
            self.groups[self.rng.choice(recordings.UNCHANGED)][number]
            for number in range(start, start + 2 * self.runs)
        ]
        return self.compare(drawn[: self.runs], drawn[self.runs :])


def percent(outcomes: list[bool]) -> float:
    return 100 * sum(outcomes) / len(outcomes)


def is_alarm(verdict: Verdict) -> bool:
    return verdict["verdict"] in ("slower", "faster", "mixed")


def names(verdict: Verdict) -> list[str]:
    return [change["name"] for change in verdict["changes"]]


def measure(study: Study) -> dict[str, float]:
    draws = range(NULL_DRAWS)
    figures = {
        "false alarms, in turns": percent([is_alarm(study.in_turns(None)) for _ in draws]),
        "false alarms, at random": percent([is_alarm(study.at_random()) for _ in draws]),
        "false alarms, one side first": percent(
            [is_alarm(study.one_after_the_other()) for _ in draws]
        ),
    }
    bystanders = []
    for group, culprit in recordings.CULPRITS.items():
        verdicts = [study.in_turns(group) for _ in range(PLANTED_DRAWS)]
        if culprit:
            figures[f"named first, {group}"] = percent(
                [names(v)[:1] == [culprit] for v in verdicts]
            )
        else:
            figures[f"found slower, {group}"] = percent(
                [v["verdict"] == "slower" for v in verdicts]
            )
        bystanders += [bool(set(names(verdict)) - {culprit}) for verdict in verdicts]
    return {**figures, "another function named": percent(bystanders)}


def run(bench: Bench) -> None:
    folder = recordings.find(bench)
    if not folder:
        return
    groups = {group: sorted((folder / group).iterdir()) for group in recordings.VERSIONS}
    columns = {
        runs: measure(Study(bench.binary, groups, runs, random.Random(runs)))
        for runs in RUNS_A_SIDE
    }

    print(f"\n  {'% of draws, by runs a side':<32}" + "".join(f"{runs:7}" for runs in columns))
    for row in columns[5]:
        print(f"  {row:<32}" + "".join(f"{column[row]:7.1f}" for column in columns.values()))
