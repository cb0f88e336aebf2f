"""A folder of src/ or web/ uses only itself and the folders before it in its list of layers."""

import posixpath
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1] / "src"
LAYERS = """base text io json profile symbols perf formats query views stats compare system record load
experiment render cli""".split()
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

WEB = SOURCE.parent / "web"
WEB_LAYERS = ["data", "engine", "design", "state", "ui", "flame", "views", "shell"]
IMPORT = re.compile(r'(?:from|import) "(\.[^"]+)"')


def included_layer(source, path, name):
    """The folder that an include reaches, searched for as the compiler does."""
    beside = posixpath.normpath(f"{path.parent}/{name}")
    found = beside if (source / beside).exists() else posixpath.normpath(name)
    return found.split("/")[0]


def violations(source):
    paths = sorted(path.relative_to(source) for path in source.rglob("*.[ch]"))
    assert paths, f"no sources in {source}"
    for path in paths:
        layer = path.parts[0]
        if layer not in LAYERS:
            yield f"{path} is in no known layer"
            continue
        later = LAYERS[LAYERS.index(layer) + 1 :]
        for name in INCLUDE.findall((source / path).read_text(encoding="utf-8")):
            if included_layer(source, path, name) in later:
                yield f"{path} includes {name}"


def test_includes_point_one_way():
    assert list(violations(SOURCE)) == []


def test_the_viewers_imports_point_one_way():
    def rank(path):
        return WEB_LAYERS.index(path.resolve().relative_to(WEB).parts[0])

    imports = [
        (path, path.parent / name)
        for path in WEB.glob("*/**/*.ts*")
        for name in IMPORT.findall(path.read_text(encoding="utf-8"))
    ]
    assert imports
    assert [(path, used) for path, used in imports if rank(used) > rank(path)] == []


@pytest.mark.parametrize(
    "path, line, expected",
    [
        ("profile/a.c", '#include "cli/b.h"', ["profile/a.c includes cli/b.h"]),
        ("profile/a.h", "#  include <cli/b.h>", ["profile/a.h includes cli/b.h"]),
        ("base/a.c", '#include "../cli/b.h"', ["base/a.c includes ../cli/b.h"]),
        ("formats/deep/a.c", '#include "cli/b.h"', ["formats/deep/a.c includes cli/b.h"]),
        ("misc/a.c", "", ["misc/a.c is in no known layer"]),
        ("cli/a.c", '#include "base/b.h"\n#include "b.h"\n#include <sys/mman.h>', []),
    ],
)
def test_the_check_finds_what_it_should(tmp_path, path, line, expected):
    for name, text in {"cli/b.h": "", path: line}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(violations(tmp_path)) == expected
