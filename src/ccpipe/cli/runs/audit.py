"""`ccpipe audit`: checks a scheme, and searches for its worst links."""

import argparse
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ccpipe._base import outputs
from ccpipe.audit import REFERENCES
from ccpipe.cli.output import add_force_flag, add_json_flag, add_notes, show
from ccpipe.cli.ranges import within
from ccpipe.cli.runs.simulate import SCHEME_HELP
from ccpipe.errors import InputError, RunError

if TYPE_CHECKING:
    from ccpipe.audit.run import Audit
    from ccpipe.report.audit_folder import AuditFolder

_MAX_EFFORT = 100
_SECONDS_A_LINE = {True: 0.2, False: 10}  # on a terminal, and in a log
_NOTES = """\
in the folder:
  index.html  the counts of failures, each finding with its plot, and the checklist
  findings/   a scenario file and an SVG for each finding
  sample.csv  a row for each link, with collapse, flood, stall and their union, failure
  collapses.yaml, floods.yaml, stalls.yaml
              the links that failed in that way, as scenarios named link17 and so on
  audit.json  what --json prints
  unfinished/ a new audit's findings, while the folder still holds a finished one

in audit.json:
  checks      each has name, figure and holds
  sample      links, collapses, floods, stalls and failures; failure_rate, with its
              interval from failure_low to failure_high; and rate, low and high, which
              are the same for collapses alone
  findings    worst first, each with kind, symptom, sentence, scenario, seed and rival,
              and whether that run is a collapse or any failure
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_notes(parser, _NOTES)
    add = parser.add_argument
    add("--scheme", required=True, help=SCHEME_HELP)
    add("--out", type=Path, required=True, help="the folder for index.html and the findings")
    add(
        "--against",
        metavar="S,...",
        default=",".join(REFERENCES),
        help="the schemes that it is held against (%(default)s)",
    )
    add(
        "--effort",
        type=within(0, _MAX_EFFORT),
        default=1,
        help="scales the sample and the search; 0 runs only the checklist (1)",
    )
    add("--links", type=within(0, 100_000, int), help="the sample's size (1,000 × the effort)")
    add("--bounds", type=Path, help="a YAML file that narrows the links to your own network's")
    add("--seed", type=within(0, 2**32 - 1, int), default=0, help="picks the sample (0)")
    add("--workers", type=within(1, 1024, int), help="processes to use (one for each core)")
    add("--strict", action="store_true", help="exit with 1 on a failed check or a finding")
    add_force_flag(parser)
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from ccpipe.audit import search
    from ccpipe.audit.run import Audit
    from ccpipe.audit.trials import Subject
    from ccpipe.env.space.links import WHOLE, read_bounds
    from ccpipe.env.space.troubles import RIVALS
    from ccpipe.network.runtime.scheme import refuse_hidden, resolve_scheme, scheme_file
    from ccpipe.pipeline.dag.cores import measure_machine

    bounds = read_bounds(arguments.bounds) if arguments.bounds else WHOLE
    scheme = resolve_scheme(arguments.scheme).name
    references = [resolve_scheme(each).name for each in _schemes(arguments.against)]
    for rival in RIVALS:  # or each check that has it would fail
        refuse_hidden(rival)
    subject = Subject(scheme, tuple(dict.fromkeys(references)), arguments.seed, bounds)
    links = round(search.LINKS * arguments.effort) if arguments.links is None else arguments.links
    audit = Audit(subject, links, search.WORK * arguments.effort)
    inputs = filter(None, [arguments.bounds, *map(scheme_file, (scheme, *references))])
    with outputs.claim("audit", [], inputs, arguments.force) as held:
        folder = _carry_out(audit, arguments.workers or min(measure_machine()), arguments.out, held)
    result = folder.summary(audit)
    if arguments.json:
        show(result, as_json=True)
    else:
        print(*_lines(result), f"wrote {folder.page}", sep="\n")
    failed, found = sum(not check.holds for check in audit.checks), len(result["findings"])
    if arguments.strict and (failed or found):
        raise RunError(f"failed checks: {failed}; findings: {found}")


def _carry_out(audit: "Audit", workers: int, out: Path, held: outputs.Outputs) -> "AuditFolder":
    """Until it is complete, it leaves a finished audit in `out` as it is, and writes beside it."""
    from ccpipe.report.audit_folder import AuditFolder

    folder = AuditFolder(out, held)
    so_far = AuditFolder(out / "unfinished", held) if folder.is_finished else folder
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    steps = audit.steps(workers)
    try:
        for _ in _showing_progress(audit, steps):
            so_far.keep_findings(audit)
    finally:
        steps.close()
        signal.signal(signal.SIGTERM, usual)
        if audit.checks and not audit.is_complete:
            so_far.write(audit)
            print(f"\nkept what was found so far in {so_far.page}", file=sys.stderr)
    folder.write(audit)
    if so_far is not folder:
        so_far.remove()
    return folder


def _schemes(text: str) -> list[str]:
    """A comma also parts a scheme's parameters, as in bbr3,mine:gain=2,beta=0.5."""
    names: list[str] = []
    for part in filter(None, map(str.strip, text.split(","))):
        if names and "=" in part.partition(":")[0] and not Path(part).is_file():
            names[-1] += f",{part}"
        else:
            names.append(part)
    if not names:
        raise InputError("--against: is empty; list some schemes, as in cubic,bbr3")
    return names


def _showing_progress(audit: "Audit", steps: Iterator[None]) -> Iterator[None]:
    is_terminal, shown_s = sys.stderr.isatty(), 0.0
    for _ in steps:
        yield
        if time.monotonic() - shown_s > _SECONDS_A_LINE[is_terminal]:
            shown_s, counts = time.monotonic(), audit.counts
            line = (
                f"{audit.done:4.0%}  checks {len(audit.checks)}, links {counts.links:,}, "
                f"failures {counts.failures:,}, findings {len(audit.search.findings)}"
            )
            print(line, end="\x1b[K\r" if is_terminal else "\n", file=sys.stderr, flush=True)
    print("\x1b[K" * is_terminal, end="", file=sys.stderr, flush=True)


def _lines(result: dict[str, Any]) -> Iterator[str]:
    checks, sample = result["checks"], result["sample"]
    yield f"{sum(check['holds'] for check in checks)} of {len(checks)} checks hold"
    for check in checks:
        if not check["holds"]:
            figure = "-" if check["figure"] is None else f"{check['figure']:.3g}"
            wanted = f"{check['bound']} {check['threshold']:g}"
            yield f"  {check['name']:<21}{figure:>8}, not {wanted:<15}{check['worst']}"
    if sample["links"]:
        yield (
            f"fails on {sample['failures']:,} of {sample['links']:,} links: "
            f"{sample['failure_rate']:.1%} "
            f"(95% interval {sample['failure_low']:.1%} to {sample['failure_high']:.1%})"
        )
        kinds = (f"{kind} {sample[kind]:,}" for kind in ("collapses", "floods", "stalls"))
        yield f"  {', '.join(kinds)}"
        yield f"findings: {len(result['findings'])}"
    for finding in result["findings"]:
        yield f"  {finding['kind']}\n    {finding['sentence']}"
