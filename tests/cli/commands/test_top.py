"""scorch top."""

STACKS = "main;load;read 1\nmain;walk;walk;walk;read 2\nmain;walk;hash 4\nmain;walk 8\n"


def rows(listing):
    return [(row["name"], row["self"], row["total"]) for row in listing["rows"]]


def test_rows_are_by_self_and_recursion_counts_once(scorch):
    top = scorch.json("top", stdin=STACKS)
    assert (top["metric"], top["unit"], top["total"]) == ("samples", "count", 15)
    assert rows(top) == [
        ("walk", 8, 14),
        ("hash", 4, 4),
        ("read", 3, 3),
        ("main", 0, 15),
        ("load", 0, 1),
    ]


def test_limit(scorch):
    text = "".join(f"f{i} {i}\n" for i in range(1, 31))
    assert len(scorch.json("top", stdin=text)["rows"]) == 20
    assert len(scorch.json("top", "--limit", "0", stdin=text)["rows"]) == 30
    assert scorch("top", "-n", "2", stdin=text).lines[-1].startswith("... and 28 more")


def test_callers_and_callees(scorch):
    callers = scorch.json("top", "--callers", "^read$", stdin=STACKS)
    assert rows(callers) == [("walk", 2, 2), ("load", 1, 1)]
    both = scorch.json("top", "--callers", "walk", "--callees", "walk", stdin=STACKS)
    assert (both["callees"]["self"], both["callees"]["total"]) == (8, 14)
    assert rows(both["callers"]) == [("main", 8, 14), ("walk", 0, 2)]
    assert rows(both["callees"]) == [("hash", 4, 4), ("read", 2, 2), ("walk", 0, 2)]
    assert "no function matches 'x'" in scorch.error("top", "--callers", "x", stdin=STACKS)


def test_a_thread_is_not_the_function_of_the_same_name(scorch):
    text = "work 1 1.0: cycles: \n\t10 work (/a)\n\nwork 1 2.0: cycles: \n\t10 rest (/a)\n"
    assert rows(scorch.json("top", stdin=text)) == [
        ("rest", 1, 1),
        ("work", 1, 1),
        ("work (root)", 0, 2),
    ]


def test_clock_periods_are_time_with_the_count_beside_them(scorch):
    text = "a 1 1.0: 1500000 cpu-clock: \n\t10 f (/a)\n\n" * 2
    assert scorch("top", "--root", "none", stdin=text).lines == [
        "3.00 ms of cpu-clock in 2 samples",
        "",
        "samples     self       %    total       %  function",
        "      2  3.00 ms  100.0%  3.00 ms  100.0%  f",
    ]


def test_control_characters_never_reach_the_output(scorch):
    text = "a\x1b[2J\x9b\x00b 1\nc 1\n"
    assert "a\\x1b[2J\\x9b\\x00b" in scorch("top", "--format", "folded", stdin=text).text
    top = scorch.json("top", "--format", "folded", stdin=text)
    assert top["rows"][0]["name"] == "a\x1b[2J\x9b\x00b"
    assert "\\x1b[2J" in scorch("fold", stdin="a 1\nb 1\n\x1b[2J\n").stderr
