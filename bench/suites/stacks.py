"""How many stacks of real programs are whole, for an ordinary user with the default settings."""

import os
import random
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from bench.harness import Bench
from bench.process import Failure

NOBODY = 65534
MARKS = {"[broken]", "[truncated]"}

COUNT = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 500000) "
SORT = "select count(distinct hex(i * 7919 % 100003) || i) from n"
TALLY = "$n{$_}++ for /\\w+/g; END { print for sort keys %n }"

# Each works for about a second, on the files that `write_inputs` makes.
PROGRAMS = [
    ("C", "xz -k -c words.txt"),
    ("C", f"sqlite3 :memory: '{COUNT}{SORT}'"),
    ("C", f"perl -ne '{TALLY}' words.txt words.txt words.txt words.txt words.txt"),
    ("C, assembly", "openssl speed -seconds 1 rsa2048"),
    ("C, assembly", "expr " + " * ".join(["123456789" * 10000] * 16)),
    ("C++", "g++ -O2 -S -o /dev/null regex.cc"),
    ("C++", "clang++ -fsyntax-only regex.cc"),
    ("Rust", "rg -o -i '\\w+e\\w*\\s+\\w+' " + "words.txt " * 12),
    ("Rust", "ruff check --no-cache --exit-zero --select ALL functions.py"),
    ("Go", "gofmt functions.go"),
    ("Go", "rclone --config /dev/null copy --skip-links /usr/include/c++ :memory:copy"),
]


def write_inputs(folder: Path) -> None:
    draw = random.Random(1)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(50000)]
    python = "def f{0}(a, b):\n    return [x * {0} for x in range(a) if x % 3 == b]\n"
    go = "func f{0}(a, b int) int {{ for i := range make([]int, a) {{ b += i*{0} }}; return b }}\n"
    texts = {
        "words.txt": "".join(" ".join(draw.choices(words, k=10)) + "\n" for _ in range(25000)),
        "regex.cc": "#include <regex>\nbool f(std::string s, std::regex &r) "
        "{ return std::regex_search(s, r); }\n",
        "functions.py": "".join(map(python.format, range(10000))),
        "functions.go": "package p\n" + "".join(map(go.format, range(15000))),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)


def record(folder: Path, words: list[str]) -> tuple[int, float]:
    """The number of samples, and the percentage whose stacks lack callers."""
    scorch, is_root = folder / "scorch", os.geteuid() == 0
    done = subprocess.run(
        [scorch, "record", "--collect", "stacks", "--", *words],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        user=NOBODY if is_root else None,
        group=NOBODY if is_root else None,
        extra_groups=[] if is_root else None,
    )
    if done.returncode:
        raise Failure(
            f"recording {words[0]} failed\n{done.stderr.decode(errors='replace')[-2000:]}"
        )
    fold = [str(scorch), "fold", "--metric", "samples"]
    folded = subprocess.check_output(fold, cwd=folder, stderr=subprocess.DEVNULL)
    rows = (line.rpartition(" ") for line in folded.decode(errors="replace").splitlines())
    stacks = {stack: int(count) for stack, _, count in rows}
    total = sum(stacks.values())
    marked = sum(count for stack, count in stacks.items() if MARKS & set(stack.split(";")))
    return total, 100 * marked / total


def run(bench: Bench) -> None:
    if not bench.may_record():
        return
    shares = []
    # The scratch folder may be closed to other users.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(bench.binary, folder / "scorch")
        write_inputs(folder)
        print(f"  {'':<10}{'':<14}{'samples':>8}{'broken or truncated':>22}")
        for language, command in PROGRAMS:
            words = shlex.split(command)
            if not shutil.which(words[0]):
                print(f"  {words[0]:<10}not on PATH")
                continue
            total, share = record(folder, words)
            shares.append(share)
            print(f"  {words[0]:<10}{language:<14}{total:>8}{share:>21.1f}%")
    bench.figure("percentage in the worst program", max(shares, default=None))
