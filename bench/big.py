#!/usr/bin/env python3
"""Measure big runs of `endive check` against a plain run of the same model.

  bench/big.py memory 1G bench/Kanban.tla --constant Cards=9     past a memory budget
  bench/big.py kills 20 bench/Kanban.tla                         killed at random moments, then resumed
  bench/big.py peers 2 bench/Kanban.tla --constant Cards=7       one-worker processes on loopback

The binary is $ENDIVE, or else the release build. Exits 1 if an answer differs from the plain run's.
"""

import argparse
import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measure import ENDIVE, Child, reap

Report = dict[str, Any]


def start(flags: list[str]) -> Child:
    command = [str(ENDIVE), "check", "--json", "--explain", *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def finish(label: str, child: Child) -> Report:
    assert child.stdout
    report: Report = json.load(child.stdout)
    cost = reap(child)
    if "distinct" not in report:
        sys.exit(f"{label}: {report}")
    print(
        f"{label}: {report['result']}, {report['distinct']:,} states, {report['seconds']:.2f} s,",
        f"{cost.cpu:.2f} s of CPU, {cost.megabytes:.0f} MB, {report['engine']}.",
        *(line for line in report["explanation"] if "bytes" in line),
        flush=True,
    )
    return report


def killed_and_resumed(model: list[str], seconds: float) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        flags = [*model, "--checkpoint-dir", folder]
        delay = random.uniform(0, seconds)
        child = start([*flags, "--checkpoint-every", str(seconds / 8)])
        time.sleep(delay)
        child.kill()
        child.wait()
        left = " and ".join(sorted(path.suffix for path in Path(folder).iterdir())) or "nothing"
        workers = str(random.randint(1, 3))
        return finish(f"killed at {delay:.2f} s, leaving {left}", start([*flags, "--resume", "--workers", workers]))


def on_loopback(model: list[str], count: int) -> list[Report]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    with tempfile.NamedTemporaryFile("w") as hosts:
        for listener in listeners:
            print(f"127.0.0.1:{listener.getsockname()[1]}", file=hosts, flush=True)
            listener.close()
        flags = [*model, "--no-checkpoint", "--workers", "1", "--hosts", hosts.name, "--process"]
        children = [start([*flags, str(process)]) for process in range(count)]
        return [finish(f"process {process}", child) for process, child in enumerate(children)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["memory", "kills", "peers"])
    parser.add_argument("amount", help="the budget, the number of kills, or the number of processes")
    parser.add_argument("model", nargs=argparse.REMAINDER, help="the spec, and flags for endive")
    args = parser.parse_args()
    workers = ["--workers", args.amount] if args.mode == "peers" else []
    plain = finish("plain", start([*args.model, *workers, "--no-checkpoint"]))
    if args.mode == "memory":
        reports = [finish(args.amount, start([*args.model, "--no-checkpoint", "--memory", args.amount]))]
    elif args.mode == "kills":
        reports = [killed_and_resumed(args.model, plain["seconds"]) for _ in range(int(args.amount))]
    else:
        reports = on_loopback(args.model, int(args.amount))
    if args.mode != "kills":
        print(f"speed: {plain['seconds'] / max(report['seconds'] for report in reports):.0%} of the plain run's")
    fields = ["result", "distinct", "generated", "depth", "trace"]
    differing = sum(any(report[field] != plain[field] for field in fields) for report in reports)
    print(f"{differing} of {len(reports)} answers differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
