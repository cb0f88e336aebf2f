"""What a suite works with: races between commands, the figures from them, and checks."""

import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bench import inputs
from bench.process import Command, Cost, Word

# A command is not run again once it has used this much CPU time in one race.
CPU_SECONDS_EACH = 15

Measure = Literal["cpu", "wall", "memory"]


def best(costs: Sequence[Cost]) -> Cost:
    """Other work on the machine only ever adds to a cost."""
    return Cost(*(min(column) for column in zip(*costs)))


@dataclass
class Race:
    """The best cost of each command that could be run, by its name."""

    costs: dict[str, Cost]
    skipped: dict[str, list[str]]  # the programs that each of the others lacks

    def ratio(self, measure: Measure, name: str, other: str) -> float | None:
        """One command's cost over another's, or None if either was skipped."""
        if name in self.skipped or other in self.skipped:
            return None
        return float(getattr(self.costs[name], measure) / getattr(self.costs[other], measure))

    def table(self) -> str:
        first = next(iter(self.costs.values()))
        lines = [f"  {'':<24}" + "".join(f"{h:>9}{'':10}" for h in ("CPU s", "wall s", "peak MiB"))]
        for name, cost in self.costs.items():
            cells = (
                f"{value:9.{decimals}f}{value / base:8.2f}x "
                for value, base, decimals in zip(cost, first, (3, 3, 1))
            )
            lines.append(f"  {name:<24}" + "".join(cells))
        for name, programs in self.skipped.items():
            lines.append(f"  {name:<24}    not on PATH: {', '.join(programs)}")
        return "\n".join(line.rstrip() for line in lines)


@dataclass
class Bench:
    binary: Path
    input_folder: Path
    scratch: Path  # for a suite's own files; removed at the end
    rounds: int
    searches: int = 20  # these two are for the suite `bisect`
    busy_loops: int = 0
    failed_checks: list[str] = field(default_factory=list)

    def input(self, name: str) -> Path:
        """One of the files that make-inputs writes, brought into the page cache."""
        path = inputs.find(self.input_folder, name)
        Command("cat", ["cat", path]).run()
        return path

    def scorch(self, *words: Word, name: str = "scorch", piped: Sequence[Path] = ()) -> Command:
        return Command(name, [self.binary, *words], piped)

    def may_record(self) -> bool:
        """Says so if the answer is no."""
        doctor = json.loads(subprocess.check_output([self.binary, "doctor", "--json"]))
        if not doctor["programs"]["allowed"]:
            print("  skipped: recording is not allowed here; see 'scorch doctor'")
        return bool(doctor["programs"]["allowed"])

    def race(self, title: str, *commands: Command) -> Race:
        """Runs the commands in turns, and prints their best costs beside the first one's."""
        print(f"\n{title}")
        skipped = {c.name: missing for c in commands if (missing := c.missing_programs())}
        runs: dict[str, list[Cost]] = {c.name: [] for c in commands if c.name not in skipped}
        for _ in range(self.rounds):
            for command in commands:
                costs = runs.get(command.name)
                if costs is not None and sum(cost.cpu for cost in costs) < CPU_SECONDS_EACH:
                    costs.append(command.run())
        race = Race({name: best(costs) for name, costs in runs.items()}, skipped)
        print(race.table())
        return race

    def figure(self, what: str, value: float | None) -> None:
        shown = "not measured" if value is None else f"{value:.{0 if value >= 100 else 2}f}"
        print(f"  {what}: {shown}")

    def check(self, what: str, holds: bool) -> None:
        """For what must be true on any machine, however slow. A failure fails the whole run."""
        print(f"  {what}: {'yes' if holds else 'NO'}")
        if not holds:
            self.failed_checks.append(what)

    def same_output(
        self, command: Command, other: Command, essence: Callable[[bytes], object] = bytes
    ) -> None:
        """A race means nothing if the runners did different work.

        `essence` picks what must agree, where that is less than every byte.
        """
        what = f"{command.name} and {other.name} print the same"
        if command.missing_programs() or other.missing_programs():
            print(f"  {what}: not checked")
        else:
            self.check(what, essence(self._output(command)) == essence(self._output(other)))

    def _output(self, command: Command) -> bytes:
        path = self.scratch / "output"
        command.run(path)
        return path.read_bytes()
