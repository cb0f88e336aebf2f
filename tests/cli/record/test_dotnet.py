"""The setting that scorch gives .NET, and the map that comes of it."""

from pathlib import Path

import pytest

import native

pytestmark = pytest.mark.recording

# It has the runtime's name, and lives long enough to be looked at.
STAND_IN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void) {
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    fclose(fopen(path, "w"));
    printf("%s %s\n", path, getenv("DOTNET_PerfMapEnabled") ?: "unset");
    return sleep(1);
}
"""


@pytest.mark.parametrize(
    "words, setting, is_kept",
    [
        ([], "03", False),
        (["DOTNET_PerfMapEnabled=3"], "3", True),
        (["-u", "DOTNET_PerfMapEnabled"], "unset", True),
    ],
)
def test_only_a_map_that_scorch_asked_for_is_removed(become, words, setting, is_kept):
    user = become("ordinary")
    source = user.folder / "runtime.c"
    source.write_text(STAND_IN)
    program = native.build(user.folder / "libcoreclr.so", str(source))
    path, seen = user.record("--", "env", *words, program).stdout.decode().split()
    exists = Path(path).exists()
    Path(path).unlink(missing_ok=True)
    assert (seen, exists) == (setting, is_kept)


# Lays out its frames as .NET does when it replaces a running method by better code.
REPLACED = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
extern char outer[], middle[], plain[], better[], last[];
asm(".text\n"
    "outer:  push %rbp; mov %rsp, %rbp; call middle; pop %rbp; ret\n"
    "middle: push %rbp; mov %rsp, %rbp; call plain; pop %rbp; ret\n"
    "plain:  push %rbp; mov %rsp, %rbp; push $0; push $0; call better; nop\n"
    "better: push (%rbp); mov %rsp, %rbp; mov $400000000, %ecx\n"
    "1:      dec %ecx; jnz 1b; add $32, %rsp; pop %rbp; ret\n"
    "last:");
int main(void) {
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
    char *starts[] = {outer, middle, plain, better, last};
    char *names[] = {"Outer", "Middle", "Loop", "Loop"};
    memcpy(code, outer, last - outer);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    for (int i = 0; i < 4; i++)
        fprintf(map, "%lx %lx void [App] App::%s()[%s]\n", (long)code + (starts[i] - outer),
                starts[i + 1] - starts[i], names[i], i < 3 ? "QuickJitted" : "OptimizedTier1OSR");
    fclose(map);
    ((void (*)(void))code)();
}
"""


def test_a_method_that_was_replaced_in_a_loop_has_its_true_caller(become):
    native.need_architecture("x86_64")
    user = become("ordinary")
    source = user.folder / "runtime.c"
    source.write_text(REPLACED)
    user.record(native.build(user.folder / "libcoreclr.so", str(source)))
    stacks = user.stacks("--focus", "App::Loop")
    assert native.share(stacks, ";App::Outer;App::Middle;App::Loop;") > 0.9
