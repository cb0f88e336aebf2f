"""The rules of scorch system, on machines whose troubles are known."""

import random
import re

import pytest

from conftest import ROOT
from system_file import make_file

MIB = 2**20
MACHINE = {"cpus": "8", "memory": "34359738368", "huge-pages": "madvise"}

# A busy but healthy server. Its first CPU is the busiest.
HEALTHY = {
    "cpu busy percent": 45,
    "cpu busy percent cpu0": 60,
    "cpu busy percent cpu1": 25,
    "cpu user percent": 35,
    "cpu system percent": 8,
    "cpu iowait percent": 2,
    "cpu steal percent": 0.5,
    "cpu online count": 8,
    "cpu run-queue count": 5,
    "cpu context-switches count/s": 30000,
    "pressure cpu-some percent": 5,
    "processes other-cpu cores": 0.2,
    "memory MemTotal bytes": 32768 * MIB,
    "memory MemAvailable bytes": 16384 * MIB,
    "vm pgfault count/s": 20000,
    "vm pgmajfault count/s": 1,
    "disk utilisation percent sda": 30,
    "disk latency nanoseconds sda": 1e6,
    "network Tcp:OutSegs count/s": 10000,
    "network Tcp:RetransSegs count/s": 2,
    "network IpExt:InOctets bytes/s": 100 * MIB,
    "network received-packets count/s eth0": 10000,
    "numa numa_hit count/s node0": 20000,
    "counters ipc ratio": 1.5,
    "cgroup throttled percent": 0,
    "cgroup cpu cores": 1,
    "cgroup cpuset cores": 2,
    "rdma port_rcv_data bytes/s mlx/1": 100 * MIB,
    "recorder cpu cores": 0.01,
}

TROUBLES = {
    "cpu-saturation": {"cpu busy percent": [45] * 7 + [99] * 3},
    "run-queue": {"cpu run-queue count": 20},
    "cpu-pressure": {"pressure cpu-some percent": 60},
    "steal": {"cpu steal percent": 12},
    "hot-cpu": {"cpu busy percent cpu0": 98},
    "noisy-neighbour": {"processes other-cpu cores": 3},
    "throttling": {"cgroup throttled percent": 40},
    "full-cpuset": {"cgroup cpu cores": 1.95},
    "out-of-memory": {"vm oom_kill count/s": [0] * 9 + [1]},
    "swapping": {"vm pswpout count/s": 500},
    "low-memory": {"memory MemAvailable bytes": 500 * MIB},
    "memory-pressure": {"pressure memory-some percent": 20},
    "memory-limit": {"cgroup memory-limit-hits count/s": 5},
    "major-faults": {"vm pgmajfault count/s": 80},
    "page-faults": {"vm pgfault count/s": 400000},
    "numa-misses": {"numa numa_miss count/s node0": 5000},
    "disk-saturation": {"disk utilisation percent sda": 99},
    "slow-disk": {"disk latency nanoseconds sda": 3e8},
    "iowait": {"cpu iowait percent": 40},
    "io-pressure": {"pressure io-full percent": 40},
    "retransmits": {"network Tcp:RetransSegs count/s": 300},
    "listen-overflows": {"network TcpExt:ListenOverflows count/s": 1},
    "udp-drops": {"network Udp6:RcvbufErrors count/s": 9},
    "packet-loss": {"network receive-drops count/s eth0": 200},
    "network-allowance": {"nic bw_in_allowance_exceeded count/s eth0": 1},
    "rdma-errors": {"rdma port_rcv_errors count/s mlx/1": 1},
    "low-ipc": {"counters ipc ratio": 0.3},
    "branch-misses": {"counters branch-mpki ratio": 15},
    "cache-misses": {"counters cache-mpki ratio": 15},
    "l1-misses": {"counters l1i-mpki ratio": 30},
    "tlb-misses": {"counters dtlb-mpki ratio": 5},
    "frontend-stalls": {"counters frontend-stalls percent": 45},
    "backend-stalls": {"counters backend-stalls percent": 75},
    "multiplexing": {"counters scheduled percent": 10},
    "costly-recorder": {"recorder cpu cores": 0.3},
    "missed-ticks": {"recorder missed-ticks count": [0] * 9 + [2]},
    "failing-collector": {"recorder collect-failures count disk": 1},
}

SHIFTS = {
    "neighbours-changed": {"processes other-cpu cores": 1.5},
    "steal-changed": {"cpu steal percent": 4.5},
    "cpu-changed": {"cpu user percent": 10},
    "more-kernel-time": {"cpu system percent": 30},
    "more-iowait": {"cpu iowait percent": 15},
    "more-switches": {"cpu context-switches count/s": 200000},
    "more-throttling": {"cgroup throttled percent": 20},
    "less-memory": {"memory MemAvailable bytes": 8000 * MIB},
    "more-major-faults": {"vm pgmajfault count/s": 50},
    "more-page-faults": {"vm pgfault count/s": 150000},
    "slower-disk": {"disk latency nanoseconds sda": 2e7},
    "traffic-changed": {"network IpExt:InOctets bytes/s": 50 * MIB},
    "more-retransmits": {"network Tcp:RetransSegs count/s": 50},
    "rdma-changed": {"rdma port_rcv_data bytes/s mlx/1": 200 * MIB},
    "lower-ipc": {"counters ipc ratio": 1.1},
}

OF_SETTINGS = ["machines-differ", "kernel-config-differs", "settings-differ", "no-huge-pages"]


def rules(found):
    return [finding["rule"] for finding in found["findings"]]


@pytest.fixture
def between(scorch, write):
    def compare(base, new):
        return scorch.json("system", write("a", base), "--vs", write("b", new))

    return compare


def test_every_rule_is_documented_and_each_trouble_gives_its_finding_alone(scorch):
    ids = re.findall(r'^    \{"([^"]+)"', (ROOT / "src/system/rules.c").read_text(), re.M)
    assert sorted(ids) == sorted([*TROUBLES, *SHIFTS, *OF_SETTINGS])
    page = (ROOT / "docs/reference/system-metrics.md").read_text()
    assert [name for name in ids if f"`{name}`" not in page] == []

    for rule, series in TROUBLES.items():
        assert rules(scorch.json("system", stdin=make_file(HEALTHY | series))) == [rule]


def test_each_shift_gives_its_finding_alone(between):
    for rule, series in SHIFTS.items():
        assert rules(between(make_file(HEALTHY), make_file(HEALTHY | series))) == [rule]


def test_findings_give_evidence_and_the_gravest_come_first(scorch):
    series = HEALTHY | TROUBLES["cpu-saturation"] | TROUBLES["swapping"] | TROUBLES["retransmits"]
    data = make_file(series, {"machine": {"huge-pages": "never"}})
    found = scorch.json("system", stdin=data)["findings"]
    assert [(f["severity"], f["message"].split(". In ")[1]) for f in found] == [
        ("critical", "vm, pswpout averaged 500/s."),
        ("warning", "cpu, busy was at least 90.0% for 3.00 s of 10.0 s, and reached 99.0%."),
        ("warning", "network, Tcp:RetransSegs averaged 300/s, which is 3.0% of Tcp:OutSegs."),
        ("note", "machine, huge-pages is 'never'."),
    ]
    assert "cpu-saturation" not in rules(scorch.json("system", "--time", ":7s", stdin=data))


def test_blips_and_trifles_are_no_findings(scorch, between):
    blips = {
        "cpu busy percent": [45] * 9 + [100],
        "network Tcp:OutSegs count/s": 1,
        "network Tcp:RetransSegs count/s": [0] * 9 + [3],
        "vm pswpin count/s": [0] * 9 + [8],
        "vm pgmajfault count/s": 9,
        "cpu user percent": [35] * 8 + [100] * 2,
    }
    found = between(make_file(HEALTHY), make_file(HEALTHY | blips | {"cpu iowait percent": 6}))
    assert (rules(found), rules(found["new"])) == ([], [])


def noisy(rng, seconds):
    """Each series wanders about its level, slowly, and the run as a whole is a little off."""
    series = {}
    for key, level in HEALTHY.items():
        wander, offset, series[key] = rng.gauss(0, 0.1), rng.gauss(1, 0.02), []
        for _ in range(seconds):
            wander = 0.7 * wander + rng.gauss(0, 0.07)
            series[key].append(level * offset * (1 + wander))
    return make_file(series, {"machine": MACHINE})


def test_two_healthy_runs_give_none(between):
    rng = random.Random(7)
    for seconds in [1, 2, 3, 5, 10, 30, 100] * 4:
        found = between(noisy(rng, seconds), noisy(rng, seconds))
        assert [rules(part) for part in (found, found["base"], found["new"])] == [[], [], []]


def test_machines_and_settings_that_differ(between):
    def run(swappiness="60", hertz="250", rate="100000", **machine):
        sysctl = {"vm.swappiness": swappiness, "kernel.perf_event_max_sample_rate": rate}
        config = {"CONFIG_HZ": hertz}
        return make_file(
            {}, {"machine": MACHINE | machine, "sysctl": sysctl, "kernel-config": config}
        )

    assert rules(between(run(), run(memory="34359000000", rate="25000"))) == []
    found = between(run(), run("1", "1000", memory="17179869184", cpus="4"))
    assert rules(found) == OF_SETTINGS[:3]
    assert "cpus went from '8' to '4' (and 1 more)" in found["findings"][0]["message"]


def test_what_the_kernel_sizes_at_each_boot_may_drift(between):
    def run(threads, tcp):
        return make_file({}, {"sysctl": {"kernel.threads-max": threads, "net.ipv4.tcp_mem": tcp}})

    base = run("120000", "180000 240000 360000")
    assert rules(between(base, run("119991", "179994 239992 359988"))) == []
    for tcp in ("180000 240000 720000", "180000 240000"):
        assert len(between(base, run("60000", tcp))["differing_settings"]) == 2


def test_compare_warns_when_the_machine_differed(scorch, write):
    scorch("convert", write("x.folded", "a 1000\n"), "-o", "x.scorch")
    front = (scorch.cwd / "x.scorch").read_bytes()

    def warnings(base, new):
        for side, runs in (("base", base), ("new", new)):
            for number, (cpus, load) in enumerate(runs):
                series = HEALTHY | {"processes other-cpu cores": load}
                data = make_file(series, {"machine": {"cpus": cpus}}, front=front)
                write(f"{side}/{number}.scorch", data)
        lines = scorch("compare", "base", "--vs", "new").stderr.splitlines()
        return [line for line in lines if "machine differed" in line]

    calm = [("8", load) for load in (0.1, 0.2, 0.1, 0.3)]
    assert warnings(calm, calm) == []
    assert warnings(calm, [("8", 5), ("4", 0.1), ("8", 0.2), ("8", 0.1)]) == []
    (line,) = warnings(calm, [("4", load) for _, load in calm])
    assert "warning" in line and "cpus went from '8' to '4'" in line
    (line,) = warnings(calm, [("8", load + 2) for _, load in calm])
    assert "other-cpu went from 0.17 cores to 2.17 cores" in line
