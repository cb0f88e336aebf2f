"""Random refactorings of random programs: they give no cause, and hide no regression."""

import random
from collections import Counter

import pytest

from runs import sampled, write_runs

SEEDS = range(20)
HELPERS = ["hash", "copy"]
SAMPLES, REGRESSION = 6000, 240


def random_program(rng):
    """Stacks and their weights: a tree of functions, a few shared helpers, and some recursion."""
    stacks = [("main",)]
    for number in range(rng.randint(12, 40)):
        stacks.append((*rng.choice(stacks), f"f{number:02}"))
    for stack in rng.sample(stacks, 8):
        stacks.append((*stack, rng.choice(HELPERS)))
    recursive = rng.choice(stacks[1:])
    stacks.append(recursive + recursive[-2:] if len(recursive) > 2 else (*recursive, recursive[-1]))
    weights = {stack: rng.lognormvariate(0, 1) * (rng.random() < 0.85) for stack in stacks}
    return {s: w * SAMPLES / sum(weights.values()) for s, w in weights.items() if w}


def functions(program):
    return sorted({function for stack in program for function in stack} - {"main"})


def fresh_name(rng):
    return "".join(rng.choices("ijklmnopqrstuvwxyz", k=8))


def replaced(stack, function, *frames):
    return tuple(new for old in stack for new in (frames if old == function else [old]))


# A refactoring returns a function from a stack to the stacks that replace it, with their shares.


def rename(program, rng):
    function, name = rng.choice(functions(program)), fresh_name(rng)
    return lambda stack: [(replaced(stack, function, name), 1)]


def rename_all(program, rng):
    return lambda stack: [((stack[0], *(f"app::{function}" for function in stack[1:])), 1)]


def wrap(program, rng):
    function, name = rng.choice(functions(program)), fresh_name(rng)
    return lambda stack: [(replaced(stack, function, name, function), 1)]


def inline(program, rng):
    function = rng.choice(functions(program))
    return lambda stack: [(replaced(stack, function), 1)]


def split(program, rng):
    function = rng.choice(sorted({stack[-1] for stack in program}))
    parts = [(fresh_name(rng),) for _ in range(rng.randint(1, 3))] + [()]
    return lambda stack: (
        [(stack + part, 1 / len(parts)) for part in parts]
        if stack[-1] == function
        else [(stack, 1)]
    )


def merge(program, rng):
    callees = {}
    for stack in program:
        for caller, callee in zip(stack, stack[1:]):
            callees.setdefault(caller, set()).add(callee)
    siblings = rng.choice([sorted(group) for group in callees.values() if len(group) > 1])
    (first, second), name = rng.sample(siblings, 2), fresh_name(rng)
    return lambda stack: [(replaced(replaced(stack, first, name), second, name), 1)]


def move_call(program, rng):
    path = rng.choice([stack for stack in program if len(stack) > 2])
    return lambda stack: [(("main", *stack[2:]) if stack[:3] == path[:3] else stack, 1)]


KINDS = [rename, wrap, inline, split, merge]
PLANS = {
    **{kind.__name__: lambda rng, kind=kind: [kind] for kind in [*KINDS, rename_all, move_call]},
    "several": lambda rng: rng.choices(KINDS, k=5),
}


def rewritten(program, edit):
    result = Counter()
    for stack, weight in program.items():
        for new_stack, share in edit(stack):
            result[new_stack] += weight * share
    return result


def refactored(program, plan, rng):
    """The new program, and a function that tells where the time of an old stack went."""
    edits = []
    for kind in PLANS[plan](rng):
        edits.append(kind(program, rng))
        program = rewritten(program, edits[-1])

    def follow(part):
        for edit in edits:
            part = rewritten(part, edit)
        return part

    return program, follow


@pytest.fixture
def compare(scorch, tmp_path):
    def run(seed, rng, *programs):
        folders = []
        for side, program in zip(("base", "new"), programs):
            profile = {";".join(stack): weight for stack, weight in program.items()}
            runs = [sampled(profile, rng, jitter=0.02) for _ in range(8)]
            folders.append(write_runs(tmp_path / f"{side}{seed}", runs))
        verdict = scorch.json("compare", "--interleaved", folders[0], "--vs", folders[1])
        total = min(verdict["total"]["base"], verdict["total"]["new"])
        assert all(0 < move["delta"] <= total for move in verdict["moved"])
        return verdict

    return run


def summary(verdict):
    return [(change["name"], round(change["delta"])) for change in verdict["changes"]]


# Any comparison may raise a false alarm, so each test allows one of its twenty to go wrong.


@pytest.mark.parametrize("plan", PLANS)
def test_a_refactoring_gives_no_cause(compare, plan):
    wrong, listed = {}, 0
    for seed in SEEDS:
        rng = random.Random(f"{plan} {seed}")
        base = random_program(rng)
        verdict = compare(seed, rng, base, refactored(base, plan, rng)[0])
        listed += bool(verdict["moved"])
        if verdict["changes"]:
            wrong[seed] = summary(verdict)
    assert len(wrong) <= len(SEEDS) // 20, wrong
    assert listed >= 0.7 * len(SEEDS)  # the rest are too small to show


@pytest.mark.parametrize("plan", PLANS)
def test_a_regression_inside_a_refactoring_is_named_first(compare, plan):
    wrong = {}
    for seed in SEEDS:
        rng = random.Random(f"{plan} {seed} slower")
        base = random_program(rng)
        new, follow = refactored(base, plan, rng)
        touched = [stack for stack in base if stack not in new]
        stack = rng.choice(touched or list(base))
        extra = follow({stack: REGRESSION})
        # Where code was split or merged, nothing tells which part is slower: their caller will do.
        known = {"main", *functions(base)}
        culprits = {s[-1] for s in extra}
        culprits |= {
            f for s in extra for f in s[-2:] if stack[-1] in HELPERS
        }  # it may call the helper more
        if plan not in ("rename", "rename_all", "wrap", "move_call", "inline"):
            culprits |= {[f for f in s if f in known][-1] for s in extra}
        verdict = compare(seed, rng, base, new + extra)
        name = verdict["changes"][0]["name"] if verdict["changes"] else ""
        size = sum(delta for name, delta in summary(verdict) if name.split(";")[-1] in culprits)
        if name.split(";")[-1] not in culprits or size != pytest.approx(REGRESSION, rel=0.35):
            wrong[seed] = (stack, culprits, summary(verdict))
    assert len(wrong) <= len(SEEDS) // 20, wrong
