"""The cache on disk: it saves work, and can change no answer."""

import os
import random
import shutil
import stat
import time

import pytest

import native
import users
from perf_file import PerfFile, sample_everywhere

INLINED = "holds_inlined;outer;inner;spin"
DAY = 24 * 3600


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Its compressed .debug_str, which names the inlined functions, is large enough to cache."""
    folder, dice = tmp_path_factory.mktemp("build"), random.Random(1)
    names = ",".join(f"n{dice.getrandbits(400):x}" for _ in range(2000))
    (folder / "padding.c").write_text(f"enum {{ {names} }} padding;")
    return native.build(folder / "known", "known.c", "-gz", folder / "padding.c")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def fold(scorch, original, cache, tmp_path):
    data = sample_everywhere(shutil.copy(original, tmp_path / "known"))[0].file_form()

    def fold(**env):
        result = scorch(
            "fold", "--root=none", stdin=data, env=env or {"SCORCH_CACHE_DIR": str(cache)}
        )
        assert INLINED in result.stacks or INLINED.replace("inner", "INNER") in result.stacks
        return result

    return fold


def rename_inner(entry):
    entry.write_bytes(entry.read_bytes().replace(b"inner\0", b"INNER\0"))


def forge(entry):
    """Changes an entry in a way that leaves no trace, to show whether it is read."""
    before = entry.stat()
    rename_inner(entry)
    os.utime(entry, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_section_is_decompressed_once_for_each_file(fold, cache, original, tmp_path):
    first = fold()
    (entry,) = cache.iterdir()
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert stat.S_IMODE(entry.stat().st_mode) == 0o600
    assert fold() == first
    forge(entry)
    assert INLINED not in fold().stacks
    # Another file may claim the same build id.
    shutil.copy(original, tmp_path / "other")
    os.replace(tmp_path / "other", tmp_path / "known")
    assert fold() == first


@pytest.mark.parametrize(
    "damage",
    [
        rename_inner,
        lambda entry: os.truncate(entry, 5000),
        lambda entry: os.truncate(entry, 0),
        lambda entry: (forge(entry), entry.chmod(0o666)),
        lambda entry: (entry.unlink(), os.mkfifo(entry)),
        lambda entry: shutil.rmtree(entry.parent),
    ],
    ids=["changed", "cut", "empty", "writable", "pipe", "deleted"],
)
def test_a_damaged_entry_is_made_again(fold, cache, damage):
    first = fold()
    (entry,) = cache.iterdir()
    sound = entry.read_bytes()
    damage(entry)
    assert fold() == first
    assert entry.is_file() and entry.read_bytes() == sound


def test_old_entries_make_room_and_other_files_stay(fold, cache):
    cache.mkdir(0o700)
    files = {
        "idle.scorch-cache": (1, 40 * DAY),
        "large.scorch-cache": (1 << 30, 2 * DAY),
        "recent.scorch-cache": (1, DAY),
        "notes.txt": (1 << 30, 40 * DAY),
    }
    for name, (size, age) in files.items():
        with open(cache / name, "wb") as sparse:
            sparse.truncate(size)
        os.utime(cache / name, (time.time() - age,) * 2)
    fold()
    left = {path.name for path in cache.iterdir()}
    assert left & set(files) == {"recent.scorch-cache", "notes.txt"} and len(left) == 3


def test_where_the_cache_is(fold, tmp_path, monkeypatch):
    monkeypatch.delenv("SCORCH_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    for name in ("home", "xdg", "open", "theirs"):
        (tmp_path / name).mkdir()
    (tmp_path / "open").chmod(0o777)
    home = str(tmp_path / "home")

    def folders_in_use():
        return {str(p.parent.relative_to(tmp_path)) for p in tmp_path.rglob("*.scorch-cache")}

    for nowhere in ("off", "", "/dev/null/cache", str(tmp_path / "open")):
        fold(HOME=home, SCORCH_CACHE_DIR=nowhere)
    if not os.geteuid():  # as under sudo
        os.chown(tmp_path / "theirs", users.NOBODY, users.NOBODY)
        fold(HOME=str(tmp_path / "theirs"))
        assert not list((tmp_path / "theirs").iterdir())
    assert not folders_in_use()
    fold(HOME=home, XDG_CACHE_HOME=str(tmp_path / "xdg"))
    assert folders_in_use() == {"xdg/scorch"}
    fold(HOME=home)
    assert folders_in_use() == {"xdg/scorch", "home/.cache/scorch"}


def test_the_kernels_names_are_cached_without_its_addresses(become, cache):
    root = become("root")
    root.need("kernel_names")
    with open("/proc/kallsyms") as listed:
        code = [(int(w[0], 16), w[2]) for w in map(str.split, listed) if w[1] in "tTwW"]
    start = next(address for address, name in code if name == "_text")
    shift = 0x200000  # as in a recording from another boot

    def fold(addresses, cache):
        recording = PerfFile()
        recording.map_kernel(start - shift, 1 << 30)
        for address in addresses:
            recording.sample(kernel=[address - shift])
        options = {"stdin": recording.file_form(), "env": {"SCORCH_CACHE_DIR": str(cache)}}
        return root.scorch("fold", "--root=none", **options).stacks

    read = next(address for address, name in code if name == "vfs_read")
    assert fold([read + 1], cache) == {"vfs_read": 1}
    (entry,) = cache.iterdir()
    assert b"\0vfs_read\0" in entry.read_bytes()
    assert read.to_bytes(8, "little") not in entry.read_bytes()
    # The last of these lie beyond the cached part: in start-up code, or in modules.
    spread = [address + step for address, _ in code[:: len(code) // 300] for step in (-1, 0)]
    assert fold(spread, cache) == fold(spread, "off")
    entry.write_bytes(entry.read_bytes().replace(b"vfs_read\0", b"vfs_wead\0"))
    assert fold([read + 1], cache) == {"vfs_read": 1}
