"""A policy in the kernel behind nginx, beside CUBIC and BBR: times, resent segments and CPU.

It needs root, clang, nginx, curl, wrk, iproute2 and nftables, and takes about 4 minutes for each
of --runs. CPU needs a quiet machine. web/cases.py has the cases. The schemes take turns, with the
same seeds, in network namespaces of its own. A cold object's time includes its handshake.

In a crowd the server has one processor to itself, and its CPU is all of the kernel's time there,
and nginx's own. A crowd fails if a processor, and not the link, was the bottleneck. Elsewhere CPU
is that of all processors, and mostly the relay's. The exit status is 1 if the policy misses a
target:

- An object takes at most 1.1 times as long as under the faster rival, or one RTT more.
- It resends at most 1.1 times the share that BBR does, or under 1%.
- Where the queue marks, CUBIC alone is the yardstick of both. With every packet marked, the
  policy backs off as far: it is at most 1.1 times as fast.
- In a crowd, a byte costs at most 1.5 times as much CPU as under BBR.
"""

import argparse
import collections
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from targets import Row, print_table, report
from web import paths
from web.cases import CASES, FAST, KB, MB, Case, Emulated

from ccpipe.errors import InputError
from ccpipe.linux import kernel
from ccpipe.network.runtime.scheme import policy_path, split_aim

MARGIN, CPU_MARGIN, HARMLESS_SHARE = 1.1, 1.5, 0.01
FULL_MBPS = 900
PROGRAMS = ("nginx", "curl", "wrk", "ip", "tc", "nft", "sysctl", "taskset")
Runs = list[dict[str, Any]]


class Line(NamedTuple):
    cells: list[str]
    holds: bool | None  # None with no target


def samples_ms(case: Case, runs: Runs) -> dict[str, list[float]]:
    """The times of each kind of object, from all runs."""
    labels, samples = [], collections.defaultdict(list)
    for gets in case.connections:
        for number, get in enumerate(gets):
            size = get.size_bytes
            text = f"{size // MB} MB" if size >= MB else f"{size // KB} kB"
            labels.append(f"{text}, {'reused' if number else 'cold'}")
    for run in runs:
        for label, time_ms in zip(labels, run["times_ms"], strict=True):
            samples[label].append(time_ms)
    return samples


def times(case: Case, results: list[Runs]) -> Iterator[Line]:
    samples = [samples_ms(case, runs) for runs in results]
    for label, own in samples[0].items():
        ours, cubic, bbr = medians = [statistics.median(each[label]) for each in samples]
        best = cubic if case.has_marks else min(cubic, bbr)
        if case.marks_all:
            holds = MARGIN * ours >= cubic
        else:
            holds = ours <= max(MARGIN * best, best + case.path.rtt_ms)
        digits = 0 if min(medians) >= 10 else 2
        shown = [f"{each:.{digits}f}" for each in (*medians, min(own), max(own))]
        yield Line([label, *shown[:3], f"{ours / best:.2f}", " to ".join(shown[3:])], holds)


def total(runs: Runs, key: str) -> float:
    return sum(run[key] for run in runs)


def mbps(runs: Runs) -> float:
    return 8 * total(runs, "arrived_bytes") / total(runs, "seconds") / 1e6


def resends(case: Case, results: list[Runs]) -> Iterator[Line]:
    counts = [total(runs, "resent") for runs in results]
    shares = [n / (n + total(runs, "sent")) for n, runs in zip(counts, results, strict=True)]
    ours, cubic, bbr = shares
    holds = ours < HARMLESS_SHARE or ours <= MARGIN * (cubic if case.has_marks else bbr)
    each_run = [f"{count / len(results[0]):.0f}" for count in counts]
    yield Line([*each_run, *(f"{share:.2%}" for share in shares)], holds)


def cpu(case: Case, results: list[Runs]) -> Iterator[Line]:
    costs_ns = [1e9 * total(runs, "cpu_s") / total(runs, "arrived_bytes") for runs in results]
    ours, _, bbr = costs_ns
    holds = ours <= CPU_MARGIN * bbr if case.crowd else None
    costs = [f"{each:.2f}" for each in (*costs_ns, ours / bbr)]
    yield Line([*costs, *(f"{mbps(runs):.0f}" for runs in results)], holds)


def pooled(results: dict[str, list[Runs]]) -> dict[str, list[Runs]]:
    """One emulated case takes too little CPU to measure, so they count together."""
    emulated = [results[name] for name in results if isinstance(CASES[name].path, Emulated)]
    together = [list(chain(*group)) for group in zip(*emulated, strict=True)]
    others = {name: each for name, each in results.items() if each not in emulated}
    return ({"emulated, with the relay's": together} if emulated else {}) | others


SCHEMES = ("policy", "CUBIC", "BBR")
TABLES = {
    times: ["object", "policy, median ms", *SCHEMES[1:], "÷ yardstick", "policy's range"],
    resends: ["policy, resent a run", *SCHEMES[1:], *(f"{name}'s share" for name in SCHEMES)],
    cpu: ["policy, ns a byte", *SCHEMES[1:], "÷ BBR", "policy, Mbps", *SCHEMES[1:]],
}


def measure(name: str, schemes: tuple[str, ...], count: int, folder: Path) -> list[Runs]:
    """The schemes take turns, so that they meet the same state of the machine."""
    print(f"running {name}", file=sys.stderr)
    case = CASES[name]
    rounds = [[paths.run(case, each, seed, folder) for each in schemes] for seed in range(count)]
    results = [list(runs) for runs in zip(*rounds, strict=True)]
    if case.has_marks and not total(results[1], "marked"):
        raise SystemExit(f"{name}: no packet of CUBIC's was marked, so the case tests nothing")
    return results


def main(given: argparse.Namespace) -> int:
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        raise InputError(f"there is no {', '.join(missing)} on the PATH; install that")
    policy, puts_throughput_first = split_aim(given.policy)
    with (
        kernel.holding(policy_path(policy), puts_throughput_first) as own,
        tempfile.TemporaryDirectory() as folder,
    ):
        paths.prepare(Path(folder))
        results = {
            name: measure(name, (own, "cubic", "bbr"), given.runs, Path(folder))
            for name in given.only or CASES
        }
    rows, words = [], {True: "yes", False: "**no**", None: "–"}
    for table, headings in TABLES.items():
        groups = pooled(results) if table is cpu else results
        lines = [
            (name, line)
            for name, group in groups.items()
            for line in table(CASES.get(name, Case(FAST)), group)
        ]
        cells = [[name, *line.cells, words[line.holds]] for name, line in lines]
        if cells:
            print_table(["case", *headings, "holds"], cells)
        if verdicts := [line.holds for _, line in lines if line.holds is not None]:
            figure = f"targets met: {table.__name__}"
            rows.append(Row(figure, str(sum(verdicts)), str(len(verdicts)), all(verdicts)))
    for name, (_, cubic, bbr) in results.items():
        if CASES[name].crowd:
            # CUBIC overflows the queue, unless a processor is the bottleneck in its place.
            is_full = all(run["resent"] for run in cubic) and mbps(bbr) > FULL_MBPS
            figure = f"{name}: this machine kept the link full"
            rows.append(Row(figure, "yes" if is_full else "no", "yes", is_full))
    return report(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("policy", nargs="?", default="policy", help="FILE or FILE:throughput")
    parser.add_argument(
        "--only", action="append", choices=CASES, metavar="CASE", help="may be given again"
    )
    parser.add_argument("--runs", type=int, default=3, help="of each case and scheme")
    try:
        sys.exit(main(parser.parse_args()))
    except InputError as error:
        parser.error(str(error))
