#!/usr/bin/env python3
"""Run `endive check` and any peers on a list of models, side by side.

The list is a table with tab-separated `spec` and `cfg` columns, whose paths start from the table's folder. A peer is
NAME=COMMAND, where the command may use {spec}, {cfg}, {workers} and {scratch}, an empty folder:

  bench/check.py bench/models.tsv --plot speed.svg \\
      --peer 'TLC=java -cp tla2tools.jar tlc2.TLC -workers {workers} -metadir {scratch} -config {cfg} {spec}'

Prints a Markdown table, and exits 1 if a count of distinct states differs from endive's.
"""

import argparse
import csv
import html
import math
import os
import re
import shlex
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import ENDIVE, Cost, distinct_states, measure

COLOURS = ["#3b7dd8", "#e08a1e", "#3a9b5c", "#b4509e"]


@dataclass
class Run:
    cost: Cost
    distinct: int


def run_once(template: str, spec: Path, cfg: Path, workers: int, timeout: float) -> Run | None:
    """Nothing if the command fails, runs out of time or prints no count."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.NamedTemporaryFile("r", errors="replace") as output:
        words = [
            word.format(spec=spec.name, cfg=cfg, workers=workers, scratch=scratch) for word in shlex.split(template)
        ]
        cost = measure(words, spec.parent, Path(output.name), timeout)
        distinct = distinct_states(output.read())
    return Run(cost, distinct) if cost.status == 0 and distinct is not None else None


def median_run(template: str, spec: Path, cfg: Path, args: argparse.Namespace) -> Run | None:
    """Short runs are noisy, so they are repeated."""
    runs: list[Run] = []
    while len(runs) < args.runs and sum(run.cost.wall for run in runs) < args.repeat_under:
        run = run_once(template, spec, cfg, args.workers, args.timeout)
        if run is None:
            return None
        runs.append(run)
    return sorted(runs, key=lambda run: run.cost.wall)[len(runs) // 2]


def cell(run: Run | None) -> str:
    return f"{run.cost.wall:.2f} / {run.cost.cpu:.2f} / {run.cost.megabytes:.0f}" if run else "failed"


def plot(ratios: dict[str, dict[str, float]], models: list[str]) -> str:
    """One row for each model and one dot for each peer, on a logarithmic axis."""
    everything = [ratio for by_model in ratios.values() for ratio in by_model.values()]
    low, high = math.floor(math.log10(min(1, *everything))), math.ceil(math.log10(max(10, *everything)))
    height = 20 * len(models) + 70

    def x(ratio: float) -> float:
        return 240 + 440 * (math.log10(ratio) - low) / (high - low)

    parts = [f'<rect width="720" height="{height}" fill="white"/>']
    for tick in (10.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick):.0f} 30V{height - 30}" stroke="#ccc"/>')
        parts.append(f'<text x="{x(tick):.0f}" y="{height - 14}" text-anchor="middle">{tick:g}×</text>')
    for row, model in enumerate(models):
        parts.append(f'<text x="228" y="{49 + 20 * row}" text-anchor="end">{html.escape(model)}</text>')
    for index, (peer, by_model) in enumerate(ratios.items()):
        colour = COLOURS[index % len(COLOURS)]
        parts.append(
            f'<text x="{20 + 230 * index}" y="18" fill="{colour}">● time of {html.escape(peer)} ÷ endive</text>'
        )
        for model, ratio in by_model.items():
            parts.append(f'<circle cx="{x(ratio):.0f}" cy="{45 + 20 * models.index(model)}" r="5" fill="{colour}"/>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="12">'
    return "\n".join([head, *parts, "</svg>\n"])


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("--bin", type=Path, default=ENDIVE)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--only", default="", help="run the models whose .cfg matches this pattern")
    parser.add_argument("--runs", type=int, default=3, help="take the median of up to this many runs")
    parser.add_argument("--repeat-under", type=float, default=5, help="stop repeating after this many seconds")
    parser.add_argument("--timeout", type=float, default=900)
    parser.add_argument("--plot", type=Path, help="write the ratios as SVG")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    peers: dict[str, str] = dict(peer.split("=", 1) for peer in args.peer)
    ours = shlex.quote(str(args.bin.resolve())) + " check {spec} --config {cfg} --workers {workers} --no-checkpoint"
    with args.table.open(encoding="utf-8") as lines:
        rows = [row for row in csv.DictReader(lines, delimiter="\t") if re.search(args.only, row["cfg"])]
    print("Each run shows wall seconds / CPU seconds / peak MB.\n")
    print("| model | states | endive |" + "".join(f" {peer} | ratio |" for peer in peers))
    print("|---|--:|--:|" + "--:|--:|" * len(peers))
    ratios: dict[str, dict[str, float]] = {peer: {} for peer in peers}
    agree = True
    for row in rows:
        spec, cfg = (args.table.resolve().parent / row[column] for column in ("spec", "cfg"))
        own = median_run(ours, spec, cfg, args)
        agree &= own is not None
        cells = [cfg.stem, f"{own.distinct:,}" if own else "", cell(own)]
        for peer, command in peers.items():
            other = median_run(command, spec, cfg, args)
            if own and other and own.distinct == other.distinct:
                ratios[peer][cfg.stem] = other.cost.wall / own.cost.wall
                cells += [cell(other), f"{other.cost.wall / own.cost.wall:.1f}"]
            else:
                agree &= other is None
                cells += [cell(other), f"{other.distinct:,} states" if other else ""]
        print("| " + " | ".join(cells) + " |", flush=True)
    ratios = {peer: by_model for peer, by_model in ratios.items() if by_model}
    for peer, by_model in ratios.items():
        values = list(by_model.values())
        mean = statistics.geometric_mean(values)
        print(
            f"\n{peer}, {len(values)} models: geometric mean {mean:.1f}, worst {min(values):.1f}, best {max(values):.1f}."
        )
    if args.plot and ratios:
        args.plot.write_text(plot(ratios, [Path(row["cfg"]).stem for row in rows]), encoding="utf-8")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
