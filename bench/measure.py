"""What the scripts here share: running a command, and reading what it cost."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ENDIVE = Path(os.environ.get("ENDIVE", Path(__file__).resolve().parent.parent / "target/release/endive"))
DISTINCT = re.compile(r"([\d,]+) distinct states?|distinct states?(?: found)?\W+([\d,]+)", re.IGNORECASE)
Child = subprocess.Popen[bytes]


@dataclass
class Cost:
    """Of a process and of the children that it waited for. A negative status is the signal that ended it."""

    status: int
    wall: float
    cpu: float
    megabytes: float


def reap(child: Child) -> Cost:
    """Waits for the child. The wall time is that of the wait."""
    started = time.monotonic()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return Cost(child.returncode, time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(
    words: list[str],
    folder: Path,
    output: Path,
    timeout: float,
    drive: Callable[[Child, Path], None] | None = None,
) -> Cost:
    """Runs in `folder`, with standard output to `output`. `drive` gets the child's input and errors as pipes."""
    with output.open("wb") as sink:
        pipe = subprocess.PIPE if drive else subprocess.DEVNULL
        child = subprocess.Popen(words, cwd=folder, stdin=pipe, stdout=sink, stderr=pipe)
        timer = threading.Timer(timeout, child.kill)
        timer.start()
        try:
            if drive:
                drive(child, folder)
            return reap(child)
        finally:
            timer.cancel()


def distinct_states(output: str) -> int | None:
    """The last count that a model checker printed."""
    counts = DISTINCT.findall(output)
    return int("".join(counts[-1]).replace(",", "")) if counts else None
