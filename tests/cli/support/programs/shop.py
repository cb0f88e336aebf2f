"""Python work of known cost. `shop.py NAME SECONDS` runs one scene for that much CPU time, and
prints how many seconds each function that it timed has had."""

import asyncio
import collections
import ctypes
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import zlib

spent = collections.Counter()
NOISE = os.urandom(1 << 20)


def in_turns(seconds, *functions):
    goal = time.thread_time() + seconds
    while time.thread_time() < goal:
        for function in functions:
            start = time.thread_time()
            function()
            spent[function.__name__] += time.thread_time() - start


def count():
    total = 0
    for i in range(6000):  # counting
        total += i * i  # counting
    return total


def price(i):
    return i * i % 7


def tax(i):
    return i * i % 5


def sell():
    for i in range(6000):
        price(i)


def declare():
    for i in range(4000):
        tax(i)


def labels():
    for i in range(3000):
        yield str(i)


def größe():
    return ",".join(labels())


def pack():
    zlib.compress(NOISE[:60000])


def check():
    zlib.crc32(NOISE)
    zlib.crc32(NOISE)
    zlib.crc32(NOISE)


def mixed(seconds):
    in_turns(seconds, count, sell, declare, größe, pack)


def native(seconds):
    in_turns(seconds, pack, count, check)


def callback(seconds):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(a, b):
        count()
        return 0

    def arrange():
        ctypes.CDLL(None).qsort((ctypes.c_int * 8)(), 8, 4, compare)

    in_turns(seconds, arrange)


def deep(seconds, depth=250):
    """Each level goes through C, so that the C stack is too deep to be copied."""
    if depth:
        list(map(deep, [seconds], [depth - 1]))
    else:
        in_turns(seconds, count)


def threads(seconds):
    workers = [threading.Thread(target=in_turns, args=(seconds, f)) for f in (count, pack)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def children(seconds):
    child = multiprocessing.get_context("fork").Process(target=in_turns, args=(seconds, sell))
    child.start()
    child.join()
    subprocess.run([sys.executable, __file__, "callback", str(seconds)], check=True)


def tasks(seconds):
    async def serve():
        await asyncio.sleep(0)
        in_turns(seconds / 10, count)

    async def client():
        for _ in range(5):
            await serve()

    async def both():
        await asyncio.gather(client(), client())

    asyncio.run(both())


def nap():
    time.sleep(0.02)


def naps(seconds):
    for _ in range(10):
        in_turns(seconds / 10, count)
        nap()


def endless(seconds):
    threading.Thread(target=sys.stdin.read, daemon=True).start()
    print(flush=True)
    while True:
        count()


if __name__ == "__main__":
    globals()[sys.argv[1]](float(sys.argv[2]))
    print(json.dumps(spent))
