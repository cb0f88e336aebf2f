"""Split DWARF, discarded code, and the names of lambdas, closures and aliases."""

import re
import shutil

import pytest

import native
from native import PROGRAMS, build, run
from perf_file import sample_everywhere


@pytest.fixture
def fold(scorch):
    def fold_binary(binary, *options):
        data = sample_everywhere(binary)[0].file_form()
        return scorch("fold", "--root=none", *options, stdin=data)

    return fold_binary


def build_units(folder, compiler, *flags):
    """Links two units, so that the second's addresses and ranges start within their sections."""
    (folder / "obj").mkdir(parents=True)
    (folder / "bin").mkdir()
    for name, more in [("shapes.cc", ["-Dmain=other_main"]), ("known.c", [])]:
        words = ["-O2", "-g", "-D_GNU_SOURCE", *flags, *more, "-c", PROGRAMS / name]
        run(compiler, *words, "-o", f"obj/{name}.o", cwd=folder)
    run(compiler, "-pthread", "obj/shapes.cc.o", "obj/known.c.o", "-o", "bin/app", cwd=folder)
    return folder / "bin/app"


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_split_dwarf_in_files_and_packages(fold, tmp_path, compiler, version):
    expected = fold(build_units(tmp_path / "whole", compiler, version), "--context").text
    assert re.search(r";outer:known.c:\d+;inner:known.c:\d+;spin:spin.h:\d+", expected)
    assert "Point::nudge" in expected

    folder = tmp_path / "split"
    flags = [version, "-gsplit-dwarf", f"-fdebug-prefix-map={folder}=."]
    binary = build_units(folder, compiler, *flags)
    assert fold(binary, "--context").text == expected

    files = sorted((folder / "obj").rename(tmp_path / "moved").glob("*.dwo"))
    result = fold(binary)
    assert "outer;inner" not in result.text
    assert re.search(r"\.dwo is missing.*--debug-dir", result.stderr)
    assert fold(binary, "--context", "--debug-dir", "moved").text == expected

    # GNU's packer can't read version 5, and LLVM 14's can't read GCC's.
    if (compiler, version) != ("gcc", "-gdwarf-5"):
        run("dwp" if compiler == "gcc" else "llvm-dwp", *files, "-o", f"{binary}.dwp")
        result = fold(binary, "--context")
        assert result.text == expected and "warning" not in result.stderr


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("clang", "-gsplit-dwarf=single"),
        ("clang", "-gsplit-dwarf=single -gdwarf-4 -ffunction-sections"),
        ("gcc", "-gsplit-dwarf -fdebug-types-section -gz"),
        ("gcc", "-gsplit-dwarf -gdwarf-4 -O1"),
    ],
)
def test_other_forms_of_split_dwarf(fold, tmp_path, compiler, flags):
    whole = build_units(tmp_path / "whole", compiler, *flags.split()[1:])
    split = build_units(tmp_path / "split", compiler, *flags.split())
    expected = fold(whole, "--context").text
    assert "inner:known.c" in expected and fold(split, "--context").text == expected


def test_split_dwarf_of_another_build_is_not_used(fold, tmp_path):
    binary = build_units(tmp_path / "a", "gcc", "-gsplit-dwarf")
    build_units(tmp_path / "b", "gcc", "-gsplit-dwarf", "-O1")
    shutil.copy(tmp_path / "b/obj/known.c.dwo", tmp_path / "a/obj")
    result = fold(binary)
    assert "outer;inner" not in result.text and "known.c.dwo is missing or of" in result.stderr


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_discarded_code_gives_no_lines(fold, tmp_path, write, linker):
    unused = "volatile int v; void unused(void) {\n" + "v += 3;\n" * 900 + "}\n"
    source = write("gc.c", unused + "int main(void) { " + "v *= 5; " * 20 + "}\n")
    flags = ["-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"]
    stacks = fold(build(tmp_path / "gc", str(source), *flags), "--context").stacks
    assert [stack for stack in stacks if stack.startswith("main")] == ["main:gc.c:903"]


def operators_in(result):
    return {frame for frame in native.frames_of(result.stacks) if "operator()" in frame}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_lambda_has_one_name_whether_or_not_it_is_inlined(fold, tmp_path, compiler):
    names = {}
    for way in ["always_inline", "noinline"]:
        flags = ["-w", f"-DBODY=__attribute__(({way}))"]
        binary = build(tmp_path / way, "lambdas.cc", *flags, compiler=compiler)
        names[way] = operators_in(fold(binary))
    assert names["always_inline"] == names["noinline"] and len(names["noinline"]) == 5
    assert sum("::parse(" in name for name in names["noinline"]) == 3


def test_a_lambda_without_scopes_is_named_after_its_host(fold, tmp_path):
    flags = ["-w", "-g1", "-DBODY=__attribute__((always_inline))"]
    names = operators_in(fold(build(tmp_path / "small", "lambdas.cc", *flags, compiler="clang++")))
    assert "operator() in main" in names and "operator()" not in names


@pytest.mark.parametrize("level", ["0", "2"])
def test_closures_are_numbered(fold, tmp_path, level):
    flags = ["-g", f"-Copt-level={level}", "-Cprefer-dynamic"]
    run("rustc", *flags, "-o", tmp_path / "closures", PROGRAMS / "closures.rs")
    frames = native.frames_of(fold(tmp_path / "closures").stacks)
    assert {name for name in frames if name.startswith("closures::parse::")} == {
        "closures::parse::{closure#0}",
        "closures::parse::{closure#1}",
        "closures::parse::{closure#1}::{closure#0}",
    }


ALIASES = """
#define ALIAS(name, target, ...) int name(int) __attribute__((alias(#target), __VA_ARGS__))
int __lib_release(int n) { return n + 1; }
ALIAS(release, __lib_release, used);
ALIAS(old, __lib_release, symver("rel@V1"));
static int __GI_put(int n) { return n * 3; }
ALIAS(_IO_put, __GI_put, used);
ALIAS(put64, __GI_put, weak);
ALIAS(put, __GI_put, weak);
__attribute__((symver("start@@V2"))) int start_2(int n) { return n - 7; }
"""


@pytest.mark.parametrize("is_stripped", [False, True])
def test_a_function_goes_by_its_public_name(scorch, tmp_path, write, is_stripped):
    script = write("versions", "V1 { local: old; start_2; }; V2 { global: *; } V1;")
    flags = ["-shared", "-fPIC", f"-Wl,--version-script={script}"]
    library = build(tmp_path / "lib.so", str(write("lib.c", ALIASES)), *flags, compiler="gcc")
    data = sample_everywhere(library)[0].file_form()
    if is_stripped:
        run("strip", library)
    assert set(scorch("fold", "--root=none", stdin=data).stacks) == {"release", "put", "start"}
