"""Three nested functions that do nothing but sleep. With VERSION=new, the innermost sleeps less."""

import os
import time


def inner() -> None:
    time.sleep(0.15 if os.environ.get("VERSION") == "new" else 0.2)


def middle() -> None:
    inner()
    time.sleep(0.1)


def outer() -> None:
    middle()
    time.sleep(0.05)


outer()
