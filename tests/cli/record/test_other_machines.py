"""Recording on machines unlike this one, most of them imitated by programs/other_machine.c."""

import os
import re

import pytest

import native
from native import share

pytestmark = pytest.mark.recording

PARANOIA = "/proc/sys/kernel/perf_event_paranoid"


class Machine:
    def __init__(self, user, shim):
        self.user = user
        self.files = user.folder / "machine"
        self.env = {
            "LD_PRELOAD": str(shim),
            "MACHINE_FILES": str(self.files),
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        }

    def put(self, path, text):
        file = self.files / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
        file.chmod(0o666)
        return file

    def __call__(self, *args, **options):
        return self.user.scorch(*args, env=self.env, **options)

    def means(self, collector, *files):
        series = self.user.scorch.json("system", "--show-zero", *files)["series"]
        return {one["name"]: one.get("mean") for one in series if one["collector"] == collector}


@pytest.fixture(scope="session")
def shim(workshop):
    return native.build(workshop / "other_machine.so", "other_machine.c", "-shared", "-fPIC")


@pytest.fixture
def machine(become, shim):
    return Machine(become("ordinary"), shim)


@pytest.fixture
def hybrid(machine):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("NOT TESTED: a hybrid CPU is imitated on CPUs 0 and 1")
    machine.env["MACHINE_CORES"] = "hybrid"
    kinds = [("cpu_core", 4, "0"), ("cpu_atom", 10, f"1-{os.cpu_count() - 1}")]
    for name, pmu, cpus in kinds:
        machine.put(f"/sys/bus/event_source/devices/{name}/type", pmu)
        machine.put(f"/sys/bus/event_source/devices/{name}/cpus", cpus)
    return machine


def test_counters_add_up_over_the_kinds_of_core(hybrid, workshop):
    script = f"for cpu in 0 1; do taskset -c $cpu {workshop}/recorded work 100; done"
    hybrid("record", "--collect", "counters", "--", "sh", "-c", script)
    means = hybrid.means("counters")
    assert means["cycles"] == pytest.approx(means["task-clock"] * 1e9, rel=0.1)
    assert means["scheduled"] > 90
    assert not means.get("L1-dcache-load-misses")  # which only one kind counts


@pytest.mark.parametrize("event", ["cycles", "r00c0"])
def test_events_are_sampled_on_the_second_kind_of_core(hybrid, workshop, event):
    words = ["taskset", "-c", 1, workshop / "recorded", "work", 100]
    hybrid("record", "--collect", "stacks", "-e", event, "--", *words)
    assert share(hybrid.user.stacks(), ";work;") > 0.8


def test_cores_that_lack_an_event_are_named(hybrid, workshop):
    words = ["taskset", "-c", 0, workshop / "recorded", "work", 100]
    said = hybrid("record", "--collect", "stacks", "-e", "L1-dcache-load-misses", *words).stderr
    assert "L1-dcache-load-misses can't be sampled on CPUs 1" in said
    assert share(hybrid.user.stacks(), ";work;") > 0.8


def test_a_cache_event_that_the_cpu_lacks_is_left_out(machine, workshop):
    machine.env["MACHINE_CORES"] = "alike"
    said = machine("record", "-e", "L1-icache-stores,cycles", workshop / "recorded", "work", 50)
    assert "can't sample L1-icache-stores" in said.stderr
    assert machine.user.totals()["cycles"] > 0


@pytest.mark.parametrize("options", [[], ["--collect", "stacks,counters"]])
def test_timed_runs_have_hardware_counters_only_on_request(machine, workshop, options):
    machine.env["MACHINE_CORES"] = "alike"
    command = f"{workshop}/recorded work 20"
    machine("ab", "--runs", 1, "--keep", "runs", *options, command, command)
    means = machine.means("counters", next(machine.user.folder.glob("runs/*/run-01.scorch")))
    assert means["task-clock"] > 0 and bool(means.get("cycles")) == bool(options)


@pytest.mark.parametrize("level", [3, 4])
@pytest.mark.parametrize("user", [0, 1000])
@pytest.mark.parametrize("has_filter", [False, True])
def test_one_message_is_enough_on_debians_kernel(machine, level, user, has_filter):
    machine.put(PARANOIA, level)
    machine.put("/proc/self/uid_map", "0 0 4294967295")
    machine.env |= {"MACHINE_RULES": "debian", "MACHINE_USER": str(user)}
    if has_filter:
        machine.env["MACHINE_FILTER"] = ""
    words = ["record", "--collect", "stacks", "true"]
    said = machine(*words, status=125).stderr
    assert machine("doctor", "--json").json["programs"]["remedy"] in said

    for setting in re.findall(r"sudo sysctl kernel.perf_event_paranoid=(\d)", said):
        machine.put(PARANOIA, setting)
    for capability in re.findall(r"--cap-add (\w+)", said):
        machine.env["MACHINE_FILTER"] = capability
    assert ("--cap-add" in said) == has_filter
    machine(*words)


def test_root_of_a_user_namespace_is_sent_to_the_host(machine):
    machine.put(PARANOIA, 3)
    machine.put("/proc/self/uid_map", "0 1000 1")
    machine.env |= {"MACHINE_RULES": "debian", "MACHINE_USER": "0"}
    text = machine("doctor").text
    assert "on the host, run: sudo sysctl kernel.perf_event_paranoid=2" in text
    assert "--cap-add" not in text and "with sudo" not in text


@pytest.mark.parametrize("accounts", ["cpu", "cpuacct"])
def test_use_is_that_of_the_cgroup_with_the_quota(machine, accounts):
    mounts = {"cpu": "cpu,cpuacct"} if accounts == "cpu" else {"cpu": "cpu", "cpuacct": "cpuacct"}
    machine.put("/proc/self/cgroup", "\n".join(f"4:{names}:/pod/app" for names in mounts.values()))
    lines = (f"1 1 0:1 / /sys/{at} rw - cgroup cgroup rw,{names}" for at, names in mounts.items())
    machine.put("/proc/self/mountinfo", "\n".join(lines))
    for group, quota in [("pod/app", -1), ("pod", 200000)]:
        machine.put(f"/sys/cpu/{group}/cpu.cfs_period_us", 100000)
        machine.put(f"/sys/cpu/{group}/cpu.cfs_quota_us", quota)
        usage = machine.put(f"/sys/{accounts}/{group}/cpuacct.usage", 0)
    machine("record", "--collect", "cgroup", "sh", "-c", f"echo 1000000000 > {usage}; sleep 0.1")
    means = machine.means("cgroup")
    assert means["cpu-limit"] == 2 and means["cpu"] > 0


@pytest.mark.parametrize(
    "membership, mount, file",
    [
        ("0::/app", "cgroup2 cgroup2 rw", "cpuset.cpus.effective"),
        ("4:cpu,cpuset:/app", "cgroup cgroup rw,cpu,cpuset", "cpuset.effective_cpus"),
    ],
)
@pytest.mark.parametrize("cpus, count", [("2-3,8", 3), ("0-63", None)])
def test_a_cpuset_that_is_smaller_than_the_machine(machine, membership, mount, file, cpus, count):
    machine.put("/proc/self/cgroup", membership)
    machine.put("/proc/self/mountinfo", f"1 1 0:1 / /sys/groups rw - {mount}")
    machine.put("/sys/devices/system/cpu/online", "0-63")
    machine.put(f"/sys/groups/app/{file}", cpus)
    machine("record", "--collect", "cgroup", "true")
    assert machine.means("cgroup").get("cpuset") == count


def attach_on_64_cpus(machine, pid, file_limit):
    machine.put("/sys/devices/system/cpu/online", "0-63")
    variables = [f"{name}={value}" for name, value in machine.env.items()]
    limited = ["prlimit", f"--nofile={file_limit}", "env", *variables]
    words = ["record", "--call-graph", "fp", "-p", pid, "--duration", "300ms"]
    real_cpus = f"MACHINE_CPUS={os.cpu_count()}"
    with machine.user.start(*limited, real_cpus, machine.user.scorch.binary, *words) as recorder:
        return recorder.communicate(timeout=60)[1], recorder.returncode


def test_attaching_to_many_threads_fits_the_limit_on_files(machine, workshop):
    cpu = min(os.sched_getaffinity(0))
    words = ["taskset", "-c", cpu, workshop / "recorded", "idle", 40, "say", 0, "hear", 0]
    with machine.user.start(*words) as server:
        server.stdout.readline()
        said, status = attach_on_64_cpus(machine, server.pid, 64)
        assert status == 125 and "41 threads on 1 CPU" in said
        said, status = attach_on_64_cpus(machine, server.pid, re.search(r"--nofile=(\d+)", said)[1])
    assert status == 0 and "too many open files" not in said
    assert "only the CPUs that the threads could use" in said


def run_unshared(user, *words):
    with user.start("unshare", *words) as process:
        printed, said = process.communicate(timeout=60)
    if re.search("^(unshare|mount): ", said):
        pytest.skip(f"NOT TESTED: no namespace can be made here: {said}")
    assert process.returncode == 0, said
    return printed


@pytest.mark.parametrize("offset", [1000, -1])
def test_samples_are_within_the_run_in_a_time_namespace(become, workshop, offset):
    user = become("root")
    words = [user.scorch.binary, "record", workshop / "recorded", "work", 100]
    run_unshared(user, "--time", f"--monotonic={offset}", "--fork", *words)
    end_ms = user.info()["duration_ns"] // 10**6 + 100
    assert user.stacks("--time", f"0s:{end_ms}ms", "--focus", "^work$") == user.stacks(
        "--focus", "^work$"
    )


@pytest.mark.parametrize("offset, age", [(1000, "stale"), (-5, "fresh")])
def test_a_perf_maps_age_is_right_in_a_time_namespace(become, offset, age):
    native.need_architecture("x86_64")
    user = become("root")
    native.build(user.folder / "reuse", "reuse.c")
    words = [user.scorch.binary, "record", "./reuse", age]
    os.unlink(run_unshared(user, "--time", f"--monotonic={offset}", "--fork", *words).strip())
    named = share(user.stacks(), ";first;")
    assert named > 0.5 if age == "fresh" else named == 0


def test_a_tracepoints_counts_are_added_up(become, workshop):
    user = become("root")
    mount = "[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing"
    words = [user.scorch.binary, "record", "--call-graph", "fp", "-e", "sched:sched_stat_runtime"]
    script = f'{mount} && exec "$0" "$@"'
    run_unshared(user, "--mount", "sh", "-c", script, *words, workshop / "recorded", "work", 100)
    assert sum(user.stacks().values()) == pytest.approx(100e6, rel=0.3)
    assert "times-throttled" not in user.info()["facts"]
