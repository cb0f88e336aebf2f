"""Costs and names after a program's source was edited, or the program was built again."""

import os
import shutil
import struct

import pytest

import native
import report_data
import scorch_format as spec
from perf_file import LOAD_ADDRESS, USER, PerfFile, padded

SOURCE = """static const char *const far_from_any_function = "UNSAMPLED";

__attribute__((noinline)) void spin(void)
{
    for (volatile long i = 0; i < 60000000; i++) continue; /* FIRST */
}

int main(void)
{
    spin();
    return !far_from_any_function;
}
"""
EDITED = SOURCE.replace("FIRST", "SECOND")


@pytest.fixture
def build(tmp_path):
    def build(text, *flags, compiler="cc"):
        (tmp_path / "app.c").write_text(text)
        (tmp_path / "app.c").chmod(0o644)
        native.run(compiler, "-O1", "-g", *flags, "app.c", "-o", "app", cwd=tmp_path)

    return build


@pytest.fixture
def record(scorch):
    return lambda name, *more: scorch(
        "record", "--collect=stacks", "-o", name, *more, "--", "./app"
    )


def edit_unnoticed(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_each_recording_shows_its_own_source(scorch, build, record, tmp_path):
    build(SOURCE)
    record("a.scorch")
    build("\n\n" + EDITED)
    record("b.scorch")
    scorch("convert", "a.scorch", "--focus", "spin", "-o", "copy.scorch")
    for name, word in [("a.scorch", "FIRST"), ("copy.scorch", "FIRST"), ("b.scorch", "SECOND")]:
        assert word in scorch("annotate", "^spin$", name).text
    page = report_data.read(scorch("report", "a.scorch", "--vs", "b.scorch").stdout)
    base, new = (str(side["sources"]) for side in page["profiles"])
    assert "FIRST" in base and "SECOND" not in base and "SECOND" in new
    both = scorch("annotate", "^spin$", "a.scorch", "b.scorch")
    assert "volatile" not in both.text and "different versions" in both.stderr


def test_a_recording_keeps_only_the_sampled_functions(scorch, build, record, tmp_path):
    build(SOURCE)
    record("a.scorch")
    chunks = spec.chunks((tmp_path / "a.scorch").read_bytes())
    kept = b"".join(chunk.payload for chunk in chunks)
    assert b"FIRST" in kept and b"UNSAMPLED" not in kept


@pytest.mark.parametrize("why", ["option", "private"])
def test_without_kept_text_a_digest_decides(scorch, build, record, tmp_path, why):
    build(SOURCE)
    source = tmp_path / "app.c"
    source.chmod(0o600 if why == "private" else 0o644)
    record("a.scorch", *(["--no-source"] if why == "option" else []))
    source.touch()
    assert "FIRST" in scorch("annotate", "^spin$", "a.scorch").text
    edit_unnoticed(source, EDITED)
    result = scorch("annotate", "^spin$", "a.scorch")
    assert "volatile" not in result.text and "has changed" in result.stderr


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_an_edit_between_building_and_recording(scorch, build, record, tmp_path, compiler):
    build(SOURCE, compiler=compiler)
    (tmp_path / "app.c").write_text(EDITED)
    later = (tmp_path / "app").stat().st_ctime_ns + 1  # files' times move in steps
    os.utime(tmp_path / "app.c", ns=(later, later))
    record("a.scorch")
    listing = scorch("annotate", "^spin$", "a.scorch").text
    assert listing.startswith("spin in ") and "volatile" not in listing


@pytest.mark.parametrize("compiler, edited", [("clang", EDITED), ("cc", "int one;\n" + SOURCE)])
def test_perf_data_is_checked_by_content(scorch, build, tmp_path, compiler, edited):
    build(SOURCE, "-gdwarf-5", compiler=compiler)
    data = native.record(tmp_path / "perf.data", "-g", tmp_path / "app")
    (tmp_path / "app.c").touch()
    assert "FIRST" in scorch("annotate", "^spin$", data).text
    edit_unnoticed(tmp_path / "app.c", edited)
    assert "spin(void)" not in scorch("annotate", "^spin$", data).text
    assert report_data.read(scorch("report", data).stdout)["profiles"][0]["sources"] == []


def test_a_recording_takes_no_name_from_a_later_build(scorch, build, record, tmp_path):
    build(SOURCE, "-s", "-Wl,--build-id=none")
    record("a.scorch")
    build(SOURCE, "-Dspin=never_ran", "-Wl,--build-id=none")
    os.utime(tmp_path / "app", (0, 0))
    for options in ([], ["--debug-dir", tmp_path]):
        frames = native.frames_of(scorch("fold", "a.scorch", *options).stacks)
        assert "[app]" in frames and "never_ran" not in frames


def test_nor_does_a_copy_of_perf_data(scorch, build, tmp_path):
    flags = ["-Wl,--build-id=none"]
    build(SOURCE, "-Dspin=never_ran", *flags)
    later = shutil.move(tmp_path / "app", tmp_path / "later")
    build(SOURCE, *flags)
    data = native.record(tmp_path / "perf.data", "-g", tmp_path / "app").read_bytes()
    assert "spin" in native.frames_of(scorch("fold", stdin=data).stacks)
    shutil.move(later, tmp_path / "app")
    result = scorch("fold", stdin=data)
    assert "never_ran" not in result.text and "not the build that was recorded" in result.stderr


@pytest.mark.parametrize("mapped_ns, has_names", [(1, False), (10**17, True)])
def test_a_binary_that_was_overwritten_since_it_was_mapped(
    scorch, build, tmp_path, mapped_ns, has_names
):
    build(SOURCE, "-Wl,--build-id=none")
    app = tmp_path / "app"
    address, offset, size = native.load_segment(app)
    status = app.stat()
    inode = os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0
    body = struct.pack("<IIQQQIIQQII", 1, 1, LOAD_ADDRESS + address, size, offset, *inode, 5, 2)
    recording = PerfFile()
    recording.add(10, body + padded(app), USER, 1, mapped_ns)
    recording.sample(LOAD_ADDRESS + native.symbols_of(app)["spin"][0], time=mapped_ns + 1)
    (stack,) = scorch("fold", stdin=recording.file_form()).stacks
    assert stack.endswith(";spin" if has_names else ";[app]")


def test_a_stored_recording_with_source_opens(scorch, fixtures):
    text = scorch("annotate", "^spin$", fixtures / "scorch/v1-source.scorch").text
    assert "i++) continue; /* FIRST */" in text


@pytest.mark.recording
@pytest.mark.parametrize("place", ["app", "app.debug"])
def test_each_run_has_the_names_of_the_file_that_it_met(scorch, build, tmp_path, place):
    """The runs of an experiment share what they have read of a file, until it is written again."""
    for name in ("spin", "turn"):
        build(SOURCE.replace("spin", name), "-Wl,--build-id=0x0123456789abcdef")
        if place == "app.debug":
            native.run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=tmp_path)
            native.run("strip", "app", cwd=tmp_path)
        os.rename(tmp_path / place, tmp_path / name)
    prepare = f"echo >> log; case $(wc -l < log) in 1) cp spin {place};; 3) cp turn {place};; esac"
    options = ["--collect=stacks", "--runs=4", "--warmup=0", "--prepare", prepare]
    scorch("record", *options, "-o", "runs", "--", "./app")
    runs = sorted((tmp_path / "runs").glob("*.scorch"))
    found = [native.frames_of(scorch("fold", run).stacks) & {"spin", "turn"} for run in runs]
    assert found == [{"spin"}, {"spin"}, {"turn"}, {"turn"}]
