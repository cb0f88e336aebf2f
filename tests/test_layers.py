"""A folder of src/ or web/ uses only itself and the folders before it in its list of layers."""

import posixpath
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1] / "src"
LAYERS = """preload base text io json profile symbols perf formats query views stats compare system
store record load history experiment render cli""".split()
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
COMPRESSION_HEADERS = {"zlib.h", "zstd.h", "libdeflate.h", "lzma.h"}

OPTION_ROW = re.compile(r'\{\s*"([a-z][a-z-]*)",\s*(?:NULL|"[^"]*"),')
COMMENT_OR_LITERAL = re.compile(r"""//.*|'(?:\\.|[^'\\])'|"(?:\\.|[^"\\])*\"""")
OTHER_TOOLS_OPTION = re.compile(r"perf (?:record|script)\b[^;]*")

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


def test_only_io_calls_the_compression_libraries():
    callers = {
        path.relative_to(SOURCE).parts[0]
        for path in SOURCE.rglob("*.[ch]")
        if COMPRESSION_HEADERS & set(INCLUDE.findall(path.read_text(encoding="utf-8")))
    }
    assert callers == {"io"}


def long_options():
    texts = (path.read_text(encoding="utf-8") for path in (SOURCE / "cli").rglob("*.c"))
    return {f"--{name}" for text in texts for name in OPTION_ROW.findall(text)}


def options_named(code, options):
    """The options in the string literals of C code, apart from other tools' of the same name."""
    joined = re.sub(r'"\s*\\?\n\s*"', "", code)
    joined = re.sub(r"TOOL_WORDS\([^;]*;", "", joined)  # another program's command line
    for token in COMMENT_OR_LITERAL.findall(joined):
        if token.startswith('"'):
            words = re.findall(r"--[a-z][a-z-]*", OTHER_TOOLS_OPTION.sub("", token))
            yield from (word for word in words if word in options)


def test_nothing_below_cli_names_an_option():
    options = long_options()
    assert {"--format", "--max-depth", "--wall"} <= options
    named = [
        f"{path.relative_to(SOURCE)} names {option}"
        for path in sorted(SOURCE.rglob("*.[ch]"))
        if path.relative_to(SOURCE).parts[0] != "cli"
        for option in options_named(path.read_text(encoding="utf-8"), options)
    ]
    assert named == []


@pytest.mark.parametrize(
    "code, expected",
    [
        ('f("name it with --format");', ["--format"]),
        ('f(\'"\', "a "\n  "--format b");', ["--format"]),
        ('// "--format" chooses\nf("--formats", a--format);', []),
        ('f(TOOL_WORDS("git", "--format=%(a)")); f("--format");', ["--format"]),
        ("f(\"try 'perf record --format'\");", []),
    ],
)
def test_the_check_of_options_finds_what_it_should(code, expected):
    assert list(options_named(code, {"--format"})) == expected


def test_each_setting_is_named_by_an_option():
    header = (SOURCE / "base/setting.h").read_text(encoding="utf-8")
    table = (SOURCE / "cli/options/setting_names.c").read_text(encoding="utf-8")
    names = dict(re.findall(r'\[(SETTING_\w+)\] = "([^"]+)"', table))
    assert set(re.findall(r"^ +(SETTING_\w+),", header, re.MULTILINE)) == {*names, "SETTING_COUNT"}
    assert {name for name in names.values() if name.startswith("--")} <= long_options()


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
