"""Python imports this before the program. With VERSION=new, start-up takes 100 ms longer."""

import os
import time

if os.environ.get("VERSION") == "new":
    time.sleep(0.1)
