"""Names, inlining and lines for chosen addresses of real binaries, in every way of storing them."""

import json
import lzma
import os
import random
import re
import shutil

import pytest

import native
from native import build, run
from perf_file import PerfFile, sample_everywhere

INLINED = "holds_inlined;outer;inner;spin"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("build") / "known", "known.c")


@pytest.fixture
def binary(original, tmp_path):
    return shutil.copy(original, tmp_path / "known")


@pytest.fixture
def fold(scorch, binary):
    """Folds samples all over `binary` as it is now, whatever then becomes of it."""
    data = sample_everywhere(binary)[0].file_form()
    return lambda *options, **more: scorch("fold", "--root=none", *options, stdin=data, **more)


def split_off_debug_file(binary, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug_file)
    run("strip", binary)


@pytest.mark.parametrize(
    "compiler, source, flags",
    [
        ("gcc", "known.c", "-gdwarf-4"),
        ("gcc", "known.c", "-gdwarf-5 -no-pie -gz"),
        ("gcc", "known.c", "-flto"),
        ("g++", "shapes.cc", "-gdwarf-5"),
        ("clang", "known.c", "-gdwarf-4"),
        ("clang", "known.c", "-gdwarf-5 -ffunction-sections"),
        ("clang++", "shapes.cc", "-gdwarf-5"),
    ],
)
def test_inlining_and_lines_agree_with_llvm(scorch, tmp_path, compiler, source, flags):
    binary = build(tmp_path / "program", source, *flags.split(), compiler=compiler)
    recording, addresses = sample_everywhere(binary)
    queries = "".join(f"{address:#x}\n" for address in addresses).encode()
    answers = run("llvm-symbolizer", "--output-style=JSON", "-e", binary, input=queries).stdout
    options = ["--root=none", "--flamechart", "--context"]
    chart = scorch("fold", *options, stdin=recording.file_form()).lines
    ours = [stack for line in chart for stack, n in [line.rsplit(" ", 1)] for _ in range(int(n))]

    deepest = 0
    for stack, answer in zip(ours, answers.splitlines(), strict=True):
        theirs = json.loads(answer)["Symbol"][::-1]
        if not theirs[-1]["Line"]:
            continue
        frames = [frame.rsplit(":", 2) for frame in stack.split(";")]
        places = [(os.path.basename(f["FileName"]), str(f["Line"])) for f in theirs]
        assert [(file, line) for _, file, line in frames] == places
        names = [frame["FunctionName"].split("(")[0] for frame in theirs]
        assert [name for name, _, _ in frames[1:]] == names[1:]
        deepest = max(deepest, len(frames))
    assert deepest >= 4


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_debug_sections(fold, binary, method):
    if method not in run("objcopy", "--help").stdout.decode():
        pytest.skip(f"NOT TESTED: this objcopy lacks {method}")
    expected = fold("--by", "line").text
    size = binary.stat().st_size
    run("objcopy", f"--compress-debug-sections={method}", binary)
    assert binary.stat().st_size < size and "spin.h:" in expected
    assert fold("--by", "line").text == expected


def test_debug_file_by_build_id(fold, binary, tmp_path):
    expected, build_id = fold().text, native.build_id_of(binary)
    split_off_debug_file(binary, tmp_path / f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    stripped = fold()
    assert list(stripped.stacks) == ["[known]"] and "--debug-dir" in stripped.stderr
    assert fold("--debug-dir", "debug").text == expected
    binary.unlink()
    assert fold("--debug-dir", "debug").text == expected


@pytest.mark.parametrize("place", ["names.dbg", ".debug/names.dbg", "far/names.dbg"])
def test_debug_file_by_link(fold, binary, tmp_path, place):
    (tmp_path / "far").mkdir()
    split_off_debug_file(binary, tmp_path / place)
    run("objcopy", "--add-gnu-debuglink", tmp_path / place, binary)
    assert INLINED in fold("--debug-dir", "far").stacks
    build(tmp_path / place, "known.c", "-O1")
    assert list(fold("--debug-dir", "far").stacks) == ["[known]"]


def test_minidebuginfo(fold, binary, tmp_path, write):
    split_off_debug_file(binary, tmp_path / "mini")
    run("strip", "--strip-debug", tmp_path / "mini")
    packed = write("mini.xz", lzma.compress((tmp_path / "mini").read_bytes()))
    run("objcopy", "--add-section", f".gnu_debugdata={packed}", binary)
    assert {"holds_inlined", "recurse"} <= set(fold().stacks)


def test_debug_information_shared_by_dwz(fold, binary, tmp_path):
    expected = fold("--by", "line").text
    twin = shutil.copy(binary, tmp_path / "twin")
    run("dwz", "-m", "shared.dwz", "-M", "shared.dwz", binary, twin, cwd=tmp_path)
    assert b".gnu_debugaltlink" in binary.read_bytes()
    assert fold("--by", "line").text == expected
    assert INLINED in fold().stacks


def test_another_build_is_never_used(fold, binary, original, tmp_path):
    build(binary, "known.c", "-O1")
    result = fold()
    assert list(result.stacks) == ["[known]"]
    assert f"no names, in {binary} (the file is not the build that was recorded" in result.stderr

    moved = tmp_path / "root" / binary.relative_to("/")
    moved.parent.mkdir(parents=True)
    shutil.copy(original, moved)
    assert INLINED in fold("--symfs", "root").stacks

    build_id = native.build_id_of(original)
    cached = tmp_path / f".debug/.build-id/{build_id[:2]}/{build_id[2:]}"
    cached.mkdir(parents=True)
    shutil.copy(original, cached / "elf")
    assert INLINED in fold(env={"HOME": str(tmp_path)}).stacks


def test_a_newer_binary_is_not_used_unless_a_build_id_vouches_for_it(scorch, binary, write):
    recording = sample_everywhere(binary)[0]
    vouched = write("vouched.data", recording.file_form())
    recording.build_ids.clear()
    bare = write("bare.data", recording.pipe_form())
    assert "recurse" in scorch("fold", bare).text

    later = bare.stat().st_mtime_ns + 1_000_000
    os.utime(binary, ns=(later, later))
    assert "recurse" not in scorch("fold", bare).text
    assert "recurse" in scorch("fold", vouched).text
    copy = write("root/known", binary.read_bytes())
    os.utime(copy, ns=(later, later))
    assert "recurse" in scorch("fold", "--symfs", "root", bare).text


@pytest.mark.parametrize("stored", ["nameless.pb.gz", "nameless.scorch"])
def test_profiles_stored_without_names(scorch, fold, binary, original, stored):
    expected = fold("--by", "line").text
    data = sample_everywhere(binary)[0].file_form()
    binary.unlink()
    scorch("convert", "-o", stored, stdin=data)
    build(binary, "known.c", "-O1")
    assert list(scorch("fold", "--root=none", stored).stacks) == ["[known]"]
    found = scorch("fold", "--root=none", "--by", "line", "--symfs", original.parent, stored)
    assert found.text == expected


def test_a_return_address_names_the_call_before_it(scorch, binary):
    recording = PerfFile()
    functions = recording.map_program(binary)
    recording.sample(functions["recurse"][0], sum(functions["gives_up"]), functions["main"][0] + 1)
    result = scorch("fold", "--root=none", "--no-inline", stdin=recording.file_form())
    assert result.stacks == {"main;gives_up;recurse": 1}


@pytest.mark.parametrize(
    "symbol, name",
    [
        ("_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "core::ptr::drop_in_place"),
        ("_ZN3app12Vec$LT$T$GT$4push17h0123456789abcdefE", "app::Vec<T>::push"),
        ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
        ("_Z3maxIiET_S0_S0_", "max<int>"),
        ("_ZN12_GLOBAL__N_14stepEv.cold", "(anonymous namespace)::step"),
        ("_Znot_mangled", "_Znot_mangled"),
    ],
)
def test_demangling(fold, binary, symbol, name):
    run("objcopy", "--redefine-sym", f"direct={symbol}", binary)
    assert name in fold("--no-inline").stacks


def test_inline_option_distrusts_a_binary_with_other_functions(scorch, binary):
    start, _ = native.symbols_of(binary)["holds_inlined"]
    text = f"app 1 1.0: 1 cycles:\n\t{start + 40:x} renamed+0x28 ({binary})\n\n"
    assert scorch("fold", "--inline", stdin=text).stacks == {"app;renamed": 1}


def test_damaged_binaries_and_recordings_do_no_harm(scorch, binary):
    recording, _ = sample_everywhere(binary)
    del recording.records[1::2]
    data, image = recording.file_form(), binary.read_bytes()
    sections = run("readelf", "-SW", binary).stdout.decode()
    spans = re.findall(r"\] \.(?:debug|symtab|eh_frame|plt)\S* +\S+ +\w+ (\w+) (\w+)", sections)
    spans = [(int(start, 16), int(size, 16)) for start, size in spans] + [(len(image) - 2500, 2500)]
    chance = random.Random(1)

    def damage(content, start, size):
        content = bytearray(content)
        for _ in range(chance.randint(1, 8)):
            content[start + chance.randrange(size)] = chance.choice([0, 255, chance.randrange(256)])
        return bytes(content)

    for _ in range(40):
        binary.write_bytes(damage(image, *chance.choice(spans)))
        assert scorch("fold", "--by", "line", stdin=data, timeout=30).stdout
        assert scorch("fold", stdin=damage(data, 8, 600), status=None, timeout=30).status in (0, 2)
