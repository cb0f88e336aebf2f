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
