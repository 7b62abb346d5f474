"""What the benchmarks share: the cost of a command, a figure beside its target, and tables."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

RECORDED = Path(__file__).resolve().parents[2] / "shared" / "data"
CCPIPE = [sys.executable, "-m", "ccpipe"]


class Row(NamedTuple):
    figure: str
    measured: str
    target: str = ""
    holds: bool | None = None


class Cost(NamedTuple):
    status: int
    cpu_s: float
    peak_mb: float


def cost_of(*arguments: str) -> Cost:
    """Of one `ccpipe` command, start-up included."""
    command = [*CCPIPE, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, peak_mb)


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Each row is printed as soon as it is known."""
    names = list(headings)
    print(f"| {' | '.join(names)} |\n{'|---' * len(names)}|", flush=True)
    for cells in rows:
        texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        print(f"| {' | '.join(texts)} |", flush=True)
    print()


def report(rows: Iterable[Row]) -> int:
    """Prints the rows, and gives the exit status: 1 if a target is missed."""
    missed = []

    def cells(row: Row) -> list[str]:
        if not row.target and row.holds is None:
            return [row.figure, row.measured, "none", "–"]
        verdict = "yes" if row.holds else "**no**"  # a target that wasn't judged is not met
        missed.append(verdict == "**no**")
        return [row.figure, row.measured, row.target, verdict]

    print_table(["figure", "measured", "target", "holds"], map(cells, rows))
    return int(any(missed))
