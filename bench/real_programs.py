"""How often `compare` is right about programs that none of its constants was tuned on.

Each program is recorded in rounds. A round has two unchanged runs, and one in which
bench/slowdown.c adds 2%, in random order. A comparison draws ten of the rounds, so a few minutes of
recording give hundreds of comparisons. The recordings are kept: delete their folder for fresh ones.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.harness import Bench
from bench.process import ROOT, Command, Failure, Word

FOLDER = ROOT / "build/bench/real-programs"
RUN_SECONDS = 2.0  # of CPU time, in all threads together
SLOWDOWN, CULPRIT = 0.02, "memcmp"
PAIRS = 10
RECORDING_SECONDS, LEAST_ROUNDS = 220, 14
NULL_DRAWS, PLANTED_DRAWS = 400, 200

UNCHANGED, PLANTED = ["same-a", "same-b"], "planted"
Verdict = dict[str, Any]

WORD_COUNT = """
srand 1;
for (1 .. shift) {
    my $text = join " ", map { sprintf "%s%x", qw(re un de pre)[rand 4], rand 3000 } 1 .. 4000;
    my %count;
    $count{ucfirst $1}++ while $text =~ /(\\w+)/g;
    (my $short = $text) =~ s/(\\d+)/length $1/ge;
    my @words = sort keys %count;
}
"""


def perl(scratch: Path, size: float) -> list[Word]:
    return ["PERL_HASH_SEED=1", "perl", "-e", WORD_COUNT, str(round(100 * size))]


def sort(scratch: Path, size: float) -> list[Word]:
    rng, path = random.Random(1), scratch / "lines"
    lines = (f"{rng.getrandbits(48):x} {rng.getrandbits(20):x}\n" for _ in range(int(5e5 * size)))
    path.write_text("".join(lines))
    return ["LC_ALL=C", "sort", "--parallel=2", "-S1G", "-k2,2", path]


# Each gives the words for `env` that run the program, on a workload of about the given size.
PROGRAMS: dict[str, Callable[[Path, float], list[Word]]] = {"perl": perl, "sort": sort}


@dataclass
class Subject:
    bench: Bench
    words: list[Word]
    options: Sequence[Word]  # for the recorder
    # The culprit's time over all the rest, in each unchanged run.
    idle: list[float] = field(default_factory=list)
    # Sums over the planted runs. The machine's speed drifts, so each round corrects the next.
    spins_tried: float = 0
    slowdown_seen: float = 0

    @property
    def spins(self) -> int:
        return round(SLOWDOWN * self.spins_tried / self.slowdown_seen)

    def slowdown(self, share: float) -> float:
        idle = statistics.mean(self.idle)
        return (share - idle) / (1 + idle)

    def record(self, path: Path, spins: int) -> float:
        """Returns the culprit's time over all the rest."""
        settings = [f"LD_PRELOAD={self.bench.scratch / 'slowdown.so'}", f"SLOWDOWN_SPINS={spins}"]
        words: list[Word] = ["env", *settings, *self.words]
        self.bench.scorch("record", *self.options, "-o", path, "--", *words).run()
        own, total = own_and_total(self.bench, path)
        return own / (total - own)

    def record_version(self, path: Path, is_planted: bool) -> None:
        if is_planted:
            spins = self.spins
            self.slowdown_seen += self.slowdown(self.record(path, spins))
            self.spins_tried += spins
        else:
            self.idle.append(self.record(path, 0))


def output(bench: Bench, *words: Word) -> str:
    """Debian's programs are stripped, and the warnings about that would bury the figures."""
    done = subprocess.run([bench.binary, *words], capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"scorch {words[0]} ended with status {done.returncode}\n{done.stderr}")
    return done.stdout


def own_and_total(bench: Bench, path: Path) -> tuple[float, float]:
    """The culprit's own time in a recording, and all of its time."""
    lines = output(bench, "fold", path).splitlines()
    stacks = [line.rsplit(" ", 1) for line in lines]
    own = sum(float(value) for stack, value in stacks if stack.endswith(f";{CULPRIT}"))
    return own, sum(float(value) for _, value in stacks)


def calibrate(bench: Bench, name: str, seconds: float, *options: Word) -> Subject:
    """Sizes the workload, and then the slowdown from one that is large enough to measure."""
    source, library = ROOT / "bench/slowdown.c", bench.scratch / "slowdown.so"
    Command("cc", ["cc", "-O2", "-shared", "-fPIC", source, "-o", library, "-ldl"]).run()
    size = 1.0
    for _ in range(2):
        size *= seconds / Command(name, ["env", *PROGRAMS[name](bench.scratch, size)]).run().cpu
    subject = Subject(bench, PROGRAMS[name](bench.scratch, size), options)

    trial = bench.scratch / "trial.scorch"
    subject.idle.append(subject.record(trial, 0))
    for spins in (2000 * 4**step for step in range(4)):
        if (seen := subject.slowdown(subject.record(trial, spins))) > 4 * SLOWDOWN:
            # It counts as much as four rounds.
            subject.spins_tried, subject.slowdown_seen = 4 * SLOWDOWN * spins / seen, 4 * SLOWDOWN
            return subject
    raise Failure(f"{name} hardly calls {CULPRIT}, so no slowdown can be planted there")


@contextmanager
def busy_loops(count: int) -> Iterator[None]:
    """They end by themselves if this process dies."""
    loop = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100000))"
    with ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", loop])).kill)
        yield


def record_round(subject: Subject, place: Path, rng: random.Random) -> None:
    place.mkdir(parents=True)
    for version in rng.sample([*UNCHANGED, PLANTED], 3):
        subject.record_version(place / f"{version}.scorch", version == PLANTED)


def record(bench: Bench, folder: Path, loops: int) -> None:
    print(f"bench: recording for about {RECORDING_SECONDS} s into {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    subjects = {name: calibrate(bench, name, RUN_SECONDS) for name in PROGRAMS}
    rng, rounds, end = random.Random(1), 0, time.monotonic() + RECORDING_SECONDS
    with busy_loops(loops):
        while rounds < LEAST_ROUNDS or time.monotonic() < end:
            for name, subject in subjects.items():
                record_round(subject, folder / name / f"{rounds:03}", rng)
            rounds += 1
    (folder / "finished").touch()


def draw(bench: Bench, rounds: list[Path], is_planted: bool, rng: random.Random) -> Verdict:
    base, new = [], []
    for place in sorted(rng.sample(rounds, PAIRS)):
        first, second = rng.sample(UNCHANGED, 2)
        base.append(place / f"{first}.scorch")
        new.append(place / f"{PLANTED if is_planted else second}.scorch")
    verdict: Verdict = json.loads(
        output(bench, "compare", "--json", "--interleaved", *base, "--vs", *new)
    )
    return verdict


def is_alarm(verdict: Verdict) -> bool:
    return verdict["verdict"] != "unchanged" or bool(verdict["changes"])


def names_culprit_first(verdict: Verdict) -> bool:
    return any(c["name"] == CULPRIT and c["delta"] > 0 for c in verdict["changes"][:1])


def evaluate(bench: Bench, folder: Path) -> None:
    rounds, rng = sorted(folder.iterdir()), random.Random(2)
    same = [own_and_total(bench, place / f"{v}.scorch") for place in rounds for v in UNCHANGED]
    planted = [own_and_total(bench, place / f"{PLANTED}.scorch") for place in rounds]
    totals = [total for _, total in same]
    before, after = (
        statistics.mean(own / (total - own) for own, total in runs) for runs in (same, planted)
    )
    print(f"\n{folder.name}, {len(rounds)} rounds")
    bench.figure("CPU seconds a run", statistics.mean(totals) / 1e9)
    bench.figure(
        "their standard deviation, %", 100 * statistics.stdev(totals) / statistics.mean(totals)
    )
    bench.figure(f"{CULPRIT} in unchanged runs, % of the total", 100 * before / (1 + before))
    bench.figure("the planted slowdown, % of the total", 100 * (after - before) / (1 + before))
    alarms = sum(is_alarm(draw(bench, rounds, False, rng)) for _ in range(NULL_DRAWS))
    bench.figure("false alarms, %", 100 * alarms / NULL_DRAWS)
    hits = sum(names_culprit_first(draw(bench, rounds, True, rng)) for _ in range(PLANTED_DRAWS))
    bench.figure("named first, %", 100 * hits / PLANTED_DRAWS)


def run(bench: Bench, name: str, loops: int) -> None:
    folder = FOLDER / name
    if not (folder / "finished").exists():
        if not bench.may_record():
            return
        record(bench, folder, loops)
    for program in PROGRAMS:
        evaluate(bench, folder / program)
