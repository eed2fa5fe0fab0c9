"""$TESTS tests and a victim, which fails once $NEEDED of the cases in $GUILTY have run. A file `fixed` cures it."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

GUILTY = [int(case) for case in os.environ.get("GUILTY", "").split()]
NEEDED = int(os.environ.get("NEEDED", len(GUILTY)))
SEEN = set()

# Each process draws its luck from the seed and from how many came before it.
with open("starts", "a") as starts:
    LUCK = random.Random(f"{os.environ.get('SEED')} {starts.tell()}").random()
    starts.write(".")


@pytest.mark.parametrize("case", range(int(os.environ.get("TESTS", 40))))
def test_step(case):
    if case in GUILTY and LUCK < float(os.environ.get("RATE", 1)) and not Path("fixed").exists():
        SEEN.add(case)
    if case == 1 and Path("hang").exists():
        sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
        orphan = subprocess.Popen(sleep, stdout=open("held", "w"), start_new_session=True)
        Path("pids").write_text(f"{os.getpid()} {orphan.pid}\n")
        time.sleep(600)


def test_victim():
    if Path("broken").exists():
        raise KeyError("another fault")
    assert len(SEEN) < NEEDED, f"the registry has {sorted(SEEN)}"
