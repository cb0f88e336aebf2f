"""Java programs, recorded as they are typed. Put another JDK first on PATH to try that one."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest

import native
import users
from native import share

pytestmark = pytest.mark.recording

SOURCE = (native.PROGRAMS / "shop/Shop.java").read_text()
MARKS = r"\[(broken|truncated|doubtful|unknown|perf-\d+\.map)\]"
ORDER = "shop.Shop.main;shop.Shop.checkOut;shop.Shop.lambda$checkOut"


@pytest.fixture(scope="module")
def builds(workshop):
    """Two checkouts, laid out as by Maven. The new one searches more, and has one more lambda."""
    native.need_architecture("x86_64")
    native.need("javac", group="profilers")
    folder = Path(tempfile.mkdtemp(dir=workshop))
    folder.chmod(0o755)
    changed = SOURCE.replace("LOOKUPS = 1;", "LOOKUPS = 16; Runnable idle = () -> {};")
    for name, text in (("old", SOURCE), ("new", changed)):
        source = folder / name / "src/main/java/shop/Shop.java"
        source.parent.mkdir(parents=True)
        source.write_text(text)
        classes = folder / name / "target/classes"
        native.run("javac", "-J-XX:TieredStopAtLevel=1", "-d", classes, source)
    return folder


def java(builds, *words, flags=(), side="old"):
    classes = builds / side / "target/classes"
    return ["java", "-XX:-UsePerfData", *flags, "-cp", str(classes), "shop.Shop", *words]


def under(stacks, method):
    """The stacks that hold one of Shop's methods."""
    return {stack: cost for stack, cost in stacks.items() if f"shop.Shop.{method}" in stack}


def line_of(comment):
    return SOURCE[: SOURCE.index(f"// {comment}")].count("\n") + 1


@pytest.mark.parametrize(
    "flags, orders",
    [((), 40000), (("-Xint",), 3000), (("-XX:TieredStopAtLevel=1",), 30000)],
    ids=["inlined", "interpreted", "C1"],
)
def test_methods_have_their_shares_and_lines(become, builds, flags, orders):
    user = become("ordinary")
    result = user.record("--", *java(builds, "checkOut", orders, flags=flags))
    assert result.text == "done\n"
    assert "Picked up" not in result.stderr and ".map" not in result.stderr

    stacks = under(user.stacks(), "mix")
    price, tax = (share(stacks, re.escape(f"{ORDER};shop.Shop.{m};")) for m in ("price", "tax"))
    assert price == pytest.approx(0.75, abs=0.12)
    assert price + tax > 0.95
    assert share(stacks, MARKS) < 0.03
    lines = under(user.stacks("--by", "line"), "price")
    places = (rf"\(\S+/shop/Shop.java:{line_of(comment)}\)" for comment in ("pricing", "mixing"))
    assert share(lines, r"price {};shop.Shop.mix {}".format(*places)) > 0.9
    assert "// mixing" in user.scorch("annotate", "shop.Shop.mix").text


def test_native_and_java_frames_are_in_order(become, builds):
    user = become("ordinary")
    include = Path(shutil.which("javac")).resolve().parents[1] / "include"
    flags = ("-shared", "-fPIC", "-fomit-frame-pointer", f"-I{include}", f"-I{include}/linux")
    native.build(user.folder / "libshop.so", "shop_jni.c", *flags)
    user.record("--", *java(builds, "outside", user.folder / "libshop.so"))

    stacks = under(user.stacks(), "outside")
    way = "start_thread;shop.Shop.main;shop.Shop.outside;Java_shop_Shop_outside"
    assert share(stacks, f"{way};stir") > 0.1
    assert share(stacks, f"{way};shop.Shop.callBack;shop.Shop.mix") > 0.1
    assert share(stacks, MARKS) < 0.03
    whole = user.stacks("--show-machinery")
    assert share(whole, "Java_shop_Shop_outside;.+;call_stub;shop.Shop.callBack") > 0
    assert share(whole, ";C1.Compiler.*;start_thread;.*;CompileBroker::") > 0


def test_work_just_before_the_exit_is_named(become, builds):
    user = become("ordinary")
    for _ in range(5):  # on a busy machine, the recorder may get no CPU in these few milliseconds
        user.record("--", *java(builds, "halt", flags=["-Xint"]))
        if named := share(user.stacks(), re.escape(ORDER) + ";shop.Shop.(price|tax)"):
            break
    assert named > 0.05


def test_memory_that_is_used_again_has_the_name_of_its_time(become, builds):
    user = become("ordinary")
    user.record("--", *java(builds, "churn", flags=["-XX:+UseSerialGC", "-Xmx16m"]))
    stacks = user.stacks("--focus", r"Shop\$(Red|Tan)\.apply")
    red, tan = (share(stacks, rf"Shop\.{c};.*Shop\${c.title()}\.apply") for c in ("red", "tan"))
    assert red > 0 and tan > 0
    assert share(stacks, r"Shop\.red;.*Shop\$Tan|Shop\.tan;.*Shop\$Red") < 0.02


def test_a_running_jvm(become, builds):
    user = become("ordinary")
    with user.start(*java(builds, "serve")) as server:
        assert server.stdout.readline() == "ready\n"
        with user.start_recorder("-p", server.pid) as recorder:
            users.wait_until(lambda: user.saved_cpu_ns("shop.Shop.serve") > 0)
            recorder.terminate()
            recorder.wait()
    assert share(user.stacks(), "start_thread;shop.Shop.main;shop.Shop.serve;") > 0.3


@pytest.mark.slow
def test_a_server_keeps_records_of_inlining_from_its_start(become, builds):
    """Asking the server itself is exact, where the shares of its methods would not be."""
    user = become("ordinary")
    flags = ["-XX:+UnlockDiagnosticVMOptions"]
    server = " ".join(java(builds, "report", flags=flags))
    steps = ("--prepare", "rm -f flag", "--ready", "test -s flag", "--load", "cat flag >> flags")
    user.scorch("ab", "--runs", 1, "--warmup", 0, *steps, server, server)
    assert (user.folder / "flags").read_text() == "true" * 2


@pytest.mark.parametrize("name", ["root", "ordinary"])
def test_waiting_is_under_its_method(become, builds, name):
    user = become(name)
    user.record("--wall", "--", *java(builds, "nap"))
    stacks = user.stacks("--label", "state=sleep")
    asleep = [cost for stack, cost in stacks.items() if "Shop.nap;java.lang.Thread.sleep" in stack]
    assert sum(asleep) > 0.29e9


def test_no_runtimes(become, builds):
    user = become("ordinary")
    user.record("--no-runtimes", "--", *java(builds, "checkOut", 3000))
    assert user.stacks() and not under(user.stacks(), "")


def test_an_unknown_jvm_gets_native_frames_and_one_note(become):
    user = become("ordinary")
    shutil.copy(user.folder.parent / "known", user.folder / "libjvm.so")
    result = user.record("./libjvm.so")
    assert result.stderr.count("Java frames are missing") == 1
    assert share(user.stacks(), ";main;") > 0.5  # another thread does a fifth of the work


@pytest.mark.slow
def test_a_cause_in_the_jdk_is_given_with_the_users_method(become, builds):
    user = become("ordinary")
    old, new = (" ".join(java(builds, "search", side=side)) for side in ("old", "new"))
    verdict = user.scorch.json("ab", "--runs", "6", "--warmup", "0", old, new, status=None)
    cause = verdict["changes"][0]
    assert cause.get("caller", cause["name"]) == "shop.Shop.search"
