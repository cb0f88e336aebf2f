"""Callers that a copy of the stack and the unwind tables alone would not give."""

import re

import pytest

import native
from native import share

pytestmark = pytest.mark.recording


def record_awkward(become, *flags):
    native.need_architecture("x86_64")
    user = become("ordinary")
    native.build(user.folder / "awkward", "awkward.c", "-fno-stack-clash-protection", *flags)
    user.record("./awkward")
    return user


def ways_to(stacks, ending):
    """The stacks that end so, from `main` on if they have it. Signals' trampolines are left out."""
    found = (stack for stack in stacks if stack.endswith(ending))
    short = (re.sub(r"^awkward;(.*;(?=main;))?", "", stack) for stack in found)
    return {re.sub(r"[^;]+;on_signal", "on_signal", stack) for stack in short}


def test_frame_pointers_carry_on_where_the_copy_ends(become):
    user = record_awkward(become, "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")
    assert ways_to(user.stacks(), ";leaf") == {
        "main;full_buffer;leaf",
        "main;descend;sparse_buffer;leaf",
        "main;calls_by_name;faults;on_signal;leaf",
        # `faults` has no frame, and nothing says what `main` called.
        "main;[broken];faults;on_signal;leaf",
    }
    assert ways_to(user.stacks(), ";assembly") == {"main;multiply;assembly"}
    marked = share(user.stacks(), r"\[(broken|truncated)\]")
    assert user.info()["health"]["broken"] == pytest.approx(marked, abs=0.01)


@pytest.mark.parametrize("linking", ["-pie", "-no-pie", "-static"])
def test_joined_and_unwound_stacks_have_one_root(become, linking):
    user = become("ordinary")
    native.build(user.folder / "roots", "roots.c", "-fno-omit-frame-pointer", "-pthread", linking)
    user.record_without_loss("./roots")
    stacks = [stack for stack in user.stacks() if stack.endswith(";leaf")]
    for function in (";main;", ";in_thread;"):
        ways = [stack.partition(function) for stack in stacks if function in stack]
        assert {inner for _, _, inner in ways} == {"leaf", "with_buffer;leaf"}
        assert len({outer for outer, _, _ in ways}) == 1


@pytest.mark.parametrize("options, is_whole", [([], True), (["-F", 1990], False)])
def test_the_copy_is_the_largest_that_the_rings_can_afford(become, workshop, options, is_whole):
    user = become("root")  # whose rings don't depend on other recordings
    user.record(*options, workshop / "recorded", "deep", 50)
    whole = share(user.stacks("--focus", "^descend$"), ";main;.*(descend;){51}")
    assert whole > 0.9 if is_whole else whole < 0.1


def test_without_frame_pointers_each_loss_is_marked(become):
    stacks = record_awkward(become, "-fomit-frame-pointer").stacks()
    assert ways_to(stacks, ";leaf") == {
        "[truncated];full_buffer;leaf",
        "[truncated];sparse_buffer;leaf",
        "[broken];[other stack];faults;on_signal;leaf",
    }
    assert ways_to(stacks, ";assembly") == {"main;multiply;assembly"}


@pytest.mark.parametrize("linker", ["internal", "external"])
def test_stripped_go(become, linker):
    native.need("go", group="go")
    user = become("ordinary")
    source = native.PROGRAMS / "garbage.go"
    native.run("go", "build", f"-ldflags=-s -w -linkmode={linker}", source, cwd=user.folder)
    user.record("./garbage")

    stacks = user.stacks()
    assert share(stacks, r"\[(broken|truncated|garbage)\]") < 0.05
    assert share(stacks, ";runtime.goexit;runtime.main;main.main;main.spin;") > 0.02
    assert share(stacks, ";runtime.goexit;runtime.gcBgMarkWorker;runtime.systemstack;") > 0.02
    lines = r";main.main \(\S+garbage.go:19\);main.spin \(\S+:14\);main.mix \(\S+:9\);"
    assert share(user.stacks("--by", "line"), lines) > 0
