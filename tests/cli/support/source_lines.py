"""A small source file, and perf text whose samples name its lines."""

SOURCE = """int leaf(void)
{
\treturn 1; /* \x1b[31m */
}

int walk(int depth)
{
    int sum = leaf();
    sum += walk(depth - 1);
    return sum;
}
"""


def perf_text(*samples, path="/build/src/app.c"):
    """Each sample is a weight, and then (function, line) from the leaf outwards."""
    return "".join(
        f"app 1 1.0: {weight} cycles:\n"
        + "".join(f"\t1000 {name}+0x1 (/app)\n  {path}:{line}\n" for name, line in frames)
        + "\n"
        for weight, *frames in samples
    )
