"""Known allocations of small objects, in functions that are too brief for a sample of time."""

import time

rows = []


def kept(number):
    rows.append(b"k" * (367 + number % 2))


def dropped(number):
    return b"d" * (367 + number % 2)


def buffer():
    return bytearray(30 << 20)


def main():
    # A busy recorder takes a while to notice the interpreter.
    while time.process_time() < 0.3:
        pass
    for number in range(100_000):
        kept(number)
        dropped(number)
    buffer()


main()
