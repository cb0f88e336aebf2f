"""A store on two shards of ClickHouse, with ten million rows and with ten times that."""

import json
import runpy
import subprocess
from collections.abc import Callable

from bench.harness import Bench
from bench.process import ROOT
from bench.suites.store import KIB, STACKS, Program, measure_adding, measure_comparing, write_sides

SEEDS = 50  # runs that scorch adds; the server copies them, which is far quicker
ROW_COUNTS = (10_000_000, 100_000_000)
OTHER_COLUMNS = {
    "samples": "day, stack, amounts",
    "contents": "day, functions, profile",
    "runs": "is_removed, date, tags, added, facts, shape, magnitude, samples_lost",
}

Sql = Callable[[int, str], str]


def copy_seeds(sql: Sql, port: int, copies: range) -> None:
    for table, columns in OTHER_COLUMNS.items():
        name = f"bench.scorch_{table}"
        sql(
            port, f"CREATE TABLE IF NOT EXISTS {name}_seeds ENGINE = Memory AS SELECT * FROM {name}"
        )
        for copy in copies[::10]:
            sql(
                port,
                f"INSERT INTO {name} (id, attempt, {columns}) SELECT intHash64(id + copy),"
                f" intHash64(attempt + copy), {columns} FROM {name}_seeds"
                f" ARRAY JOIN {list(range(copy, min(copy + 10, copies.stop)))} AS copy",
            )


def total(bench: Bench, store: str) -> int:
    words = ["top", "--json", "--store", store, "store:benchmark=made-up"]
    return int(json.loads(subprocess.check_output([bench.binary, *words]))["total"])


def run(bench: Bench) -> None:
    server = runpy.run_path(str(ROOT / "tests/cli/support/clickhouse.py"))
    if not server["find_program"]():
        print("  skipped: there is no clickhouse-server")
        return
    program, sql = Program(), server["sql"]
    with server["two_shards"]() as ports:
        for port in ports["http"]:
            store = f"http://127.0.0.1:{port}/bench"
            bench.scorch("store", "init", "--store", store, "--cluster", "fleet").run()
        seeds = program.write_runs(bench.scratch / "seeds", SEEDS)
        bench.scorch("store", "add", "--store", store, "--tag=benchmark=made-up", seeds).run()
        seed_total, done = total(bench, store), 1
        for rows in ROW_COUNTS:
            copies = rows // (SEEDS * STACKS)
            for port in ports["http"]:
                copy_seeds(sql, port, range(done, copies))
            done = copies
            top = bench.scorch("top", "--store", store, "store:benchmark=made-up")
            bench.race(f"Summing {rows:,} rows", top)
            bench.check("the sum is right", total(bench, store) == copies * seed_total)
            size = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'bench'"
            stored = sum(int(sql(port, size)) for port in ports["http"])
            bench.figure("KiB a run", stored / (copies * SEEDS) / KIB)
            measure_adding(bench, store, program.write_runs(bench.scratch / "seeds", 20))
            measure_comparing(bench, store, write_sides(bench, program, f"{rows}-"))
