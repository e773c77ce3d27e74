#!/usr/bin/env python3
"""Time each command of endive on generated inputs, at a usual size and at ten times that.

A peer is NAME=COMMAND, for the names tlc, sany and pcal. It runs the rows where it does the same job, at the larger size:

  bench/scale.py --only actions --peer 'tlc=java -cp tla2tools.jar tlc2.TLC'

Prints a Markdown table. Exits 1 if an answer is wrong, or if CPU time grows more than twice as fast as the job.
"""

import argparse
import json
import multiprocessing
import os
import re
import shlex
import signal
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import inputs
from inputs import Input
from measure import ENDIVE, Child, Cost, distinct_states, measure

SAVES = 3
# How much the job grows with ten times the input. It is a product where each action or step is put to a circuit whose
# states have an atom for each of them.
LINEAR, PRODUCT = 10, 100
# Caches and the clock's grain make a linear job look somewhat worse than linear.
TOLERANCE = 2


@dataclass
class Answer:
    text: str
    folder: Path
    facts: dict[str, object]

    def file(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")


Check = Callable[[Answer], bool]


@dataclass
class Row:
    """`command` and `peer` may name the input's facts, as in {depth}. The check of a peer is the row's own."""

    command: str
    check: Check
    status: int = 0
    peer: str = ""
    drive: Callable[[Child, Path], None] | None = None
    job: int = LINEAR


def says(text: str) -> Check:
    return lambda answer: text.format(**answer.facts) in answer.text


def wrote(name: str, text: str) -> Check:
    return lambda answer: text.format(**answer.facts) in answer.file(name)


def matches(pattern: str, fact: str, name: str = "") -> Check:
    """The pattern occurs as often as the fact says, in the output or in the named file."""
    return lambda answer: len(re.findall(pattern, answer.file(name) if name else answer.text)) == answer.facts[fact]


def member(name: str, fact: str) -> Check:
    """A member of the JSON output is the fact, or is a list of that length."""

    def check(answer: Answer) -> bool:
        value = json.loads(answer.text)[name]
        return bool((len(value) if isinstance(value, list) else value) == answer.facts[fact])

    return check


def counts_states(answer: Answer) -> bool:
    return distinct_states(answer.text) == answer.facts["states"]


def has_no_error(answer: Answer) -> bool:
    return not re.search(r"\berrors?:", answer.text, re.IGNORECASE)


def wrote_tests(answer: Answer) -> bool:
    states = {
        json.dumps(json.loads(line)["state"])
        for test in (answer.folder / "tests").glob("*.ndjson")
        for line in test.read_text(encoding="utf-8").splitlines()
    }
    return len(states) == answer.facts["states"]


def ran_on_each_save(answer: Answer) -> bool:
    return answer.text.count("No error found") == SAVES + 1


def save_repeatedly(child: Child, folder: Path) -> None:
    assert child.stderr
    waits = (line for line in child.stderr if b"Waiting for a change" in line)
    for save, _ in enumerate(waits):
        if save == SAVES:
            break
        with (folder / "M.tla").open("a") as spec:
            spec.write("\n")
    # `child.terminate` would collect an ended child, and with it the cost.
    os.kill(child.pid, signal.SIGTERM)


def type_input(child: Child, folder: Path) -> None:
    assert child.stdin
    with child.stdin:
        child.stdin.write((folder / "input.txt").read_bytes())


INDUCTIVE = says("is inductive on this instance")
CHECK = [
    Row("check M.tla", counts_states, peer="tlc M.tla"),
    Row("check M.tla --engine eval --json", member("distinct", "states")),
    Row("check M.tla --engine circuit", counts_states),
]
REPORTS = [
    Row("check M.tla --coverage --report out.html", wrote("out.html", "No error found")),
    Row("check M.tla --dot out.dot", matches(r"(?m)^ *\w+ \[label", "states", "out.dot")),
    Row("tlc -tool -coverage 1 M.tla", counts_states),
]
SIMULATE = Row("simulate M.tla --behaviours 1000", says("No error found"))
INDUCT = [
    Row("induct M.tla", INDUCTIVE),
    Row("induct M.tla --support --grow --json --report out.html --dot out.dot", says('"inductive"')),
    Row("prove M.tla", wrote("M_IndProofs.tla", "THEOREM")),
]
CTI = Row("induct M.tla --invariant Weak", says("breaks Weak"), status=5)
INFER = Row("infer M.tla --safety Weak --report out.html", INDUCTIVE)
TRACE = Row("trace M.tla log.ndjson --json", member("lines", "lines"))
PARSE = Row("parse M.tla", has_no_error, peer="sany M.tla")
STEP = r"(?m)^(?:State )?\d+: "

TABLE: dict[Callable[[int], Input], list[Row]] = {
    inputs.long_spec: [
        PARSE,
        Row("parse Misspelt.tla --json", says("Limti1"), status=150),
        Row("eval {expression} --spec M.tla", says("{value}")),
        *CHECK,
        Row("check M.tla --watch", ran_on_each_save, status=-signal.SIGTERM, drive=save_repeatedly),
        Row("simulate M.tla --behaviours 100", says("No error found")),
        *INDUCT,
        Row("infer M.tla", INDUCTIVE),
    ],
    inputs.many_modules: [PARSE, CHECK[0], INDUCT[2]],
    inputs.many_actions: [
        *CHECK[:2],
        replace(CHECK[2], job=PRODUCT),
        Row("check M.tla --config Live.cfg", counts_states, peer="tlc -config Live.cfg M.tla"),
        *REPORTS,
        Row("check M.tla --tests tests", wrote_tests),
        SIMULATE,
        TRACE,
        *(replace(row, job=PRODUCT) for row in [*INDUCT, CTI, INFER]),
    ],
    inputs.many_variables: [*CHECK, *REPORTS, SIMULATE, TRACE, *INDUCT, CTI, INFER],
    inputs.long_trace: [
        Row("check M.tla", matches(STEP, "states"), status=12, peer="tlc M.tla"),
        Row("check M.tla --engine circuit --json", member("trace", "states"), status=12, job=PRODUCT),
        Row("check M.tla --report out.html --itf out.json", matches('"index"', "states", "out.json"), status=12),
        Row("check M.tla --config Live.cfg", counts_states, status=13, peer="tlc -config Live.cfg M.tla"),
        Row("check M.tla --config Plain.cfg --tests tests", wrote_tests),
        Row("tlc -dumpTrace json out.json -dump dot out.dot M.tla", matches(STEP, "states"), status=12),
        Row("simulate M.tla --depth {depth} --json", member("trace", "states"), status=12),
        Row("simulate M.tla --depth {depth} --config Live.cfg", says("Live is violated"), status=13),
    ],
    inputs.long_log: [
        TRACE,
        Row("trace M.tla puts.ndjson --hidden Take --json", member("lines", "puts")),
        Row("trace M.tla wrong.ndjson", says("matches line {lines} "), status=12),
    ],
    inputs.long_algorithm: [
        Row("translate M.tla", wrote("M.tla", "\n{label}(self) =="), peer="pcal -nocfg M.tla"),
        Row("check M.tla", counts_states),
        Row("simulate M.tla --constant N=3 --behaviours 100 --depth 1500", says("No error found")),
    ],
    inputs.large_value: [
        Row("eval {expression}", matches("key", "records")),
        Row("eval {expression} --json", matches("key", "records")),
    ],
    inputs.long_session: [Row("eval", says("{values}"), drive=type_input)],
    inputs.eight_nodes: [Row("check M.tla", counts_states)],
    inputs.large_grammar: [Row("infer M.tla --grammar grammar.txt --only-grammar", INDUCTIVE)],
}


def write(given: Input, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in given.files.items():
        (folder / name).write_text(text, encoding="utf-8")


@dataclass
class Bench:
    args: argparse.Namespace
    launcher: Executor

    def run_once(self, words: list[str], row: Row, given: Input) -> Cost | str:
        """The cost of a right answer, or else what went wrong."""
        with tempfile.TemporaryDirectory() as name:
            folder, output = Path(name), Path(name, "output")
            write(given, folder)
            words = [word.format(**given.facts) for word in words]
            cost = self.launcher.submit(measure, words, folder, output, self.args.timeout, row.drive).result()
            if cost.status != row.status:
                return "timed out" if cost.status == -signal.SIGKILL else f"exit {cost.status}"
            return cost if row.check(Answer(output.read_text(errors="replace"), folder, given.facts)) else "wrong"

    def run(self, words: list[str], row: Row, given: Input) -> Cost | str:
        """Short runs are noisy, so they are repeated."""
        costs: list[Cost] = []
        while len(costs) < self.args.runs and sum(cost.cpu for cost in costs) < 1:
            cost = self.run_once(words, row, given)
            if isinstance(cost, str):
                return cost
            costs.append(cost)
        return sorted(costs, key=lambda cost: cost.cpu)[len(costs) // 2]

    def print_row(self, row: Row, small: Input, large: Input) -> bool:
        # With no PATH, `prove` finds no tlapm.
        ours = ["env", "PATH=", str(self.args.bin.resolve()), "--workers", "1", *row.command.split()]
        before, after = self.run(ours, row, small), self.run(ours, row, large)
        growth = after.cpu / before.cpu if isinstance(before, Cost) and isinstance(after, Cost) else None
        cells = [large.size, f"`{row.command}`", cell(before), cell(after), f"{growth:.1f}" if growth else ""]
        peers = dict(peer.split("=", 1) for peer in self.args.peer)
        name, _, flags = row.peer.partition(" ")
        if name in peers:
            other = self.run([*shlex.split(peers[name]), *flags.split()], row, large)
            ratio = f"{other.cpu / after.cpu:.0f}" if isinstance(other, Cost) and isinstance(after, Cost) else ""
            cells += [f"{name} {cell(other)}", ratio]
        elif peers:
            cells += ["", ""]
        print("| " + " | ".join(cells) + " |", flush=True)
        return growth is not None and growth <= row.job * TOLERANCE


def cell(cost: Cost | str) -> str:
    return cost if isinstance(cost, str) else f"{cost.cpu:.3f} / {cost.megabytes:.0f}"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, default=ENDIVE)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--only", default="", help="run the rows whose input and command match, as in 'actions check'")
    parser.add_argument("--scale", type=int, default=1, help="multiply both sizes by this")
    parser.add_argument("--runs", type=int, default=3, help="take the median of up to this many runs")
    parser.add_argument("--timeout", type=float, default=120)
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the larger inputs, for a profiler")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    if args.write:
        for generate in TABLE:
            write(generate(10 * args.scale), args.write / generate.__name__)
        return 0
    print("Each run shows CPU seconds / peak MB, on one worker.\n")
    print("| input | command | at a tenth | at this size | growth |" + (" peer | ratio |" if args.peer else ""))
    print("|---|---|--:|--:|--:|" + ("--:|--:|" if args.peer else ""))
    passed = True
    # Linux counts a child's peak memory from that of its parent, so a small process starts the commands.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as launcher:
        bench = Bench(args, launcher)
        for generate, rows in TABLE.items():
            chosen = [row for row in rows if re.search(args.only, f"{generate.__name__} {row.command}")]
            if chosen:
                small, large = generate(args.scale), generate(10 * args.scale)
                for row in chosen:
                    passed &= bench.print_row(row, small, large)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
