"""`ccpipe compare`."""

import argparse
import atexit
import gc
import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ccpipe._base import outputs
from ccpipe.cli.output import add_force_flag, add_json_flag, add_notes, show
from ccpipe.cli.runs.simulate import (
    OBJECTS_A_COLLECTION,
    SCENARIO_HELP,
    SCHEME_HELP,
    files_read,
    scenario_files,
)
from ccpipe.errors import InputError

_FILES = {"page": "index.html", "runs": "runs.csv", "flows": "flows.csv", "means": "means.csv"}
# Seconds between lines of progress, on a terminal and in a log.
_ON_TERMINAL_S, _IN_LOG_S = 0.2, 10
_NOTES = """\
in the folder:
  index.html  one page, which needs no other file
  runs.csv    a row for each run: the grid's keys, scheme, seed and metrics
  flows.csv   a row for each flow of a run
  means.csv   each drawn metric's mean over the seeds, with _low and _high
  figures/    each figure as PDF and SVG, beside the CSV of its data

further columns, where they apply (a long flow always has data for the uplink):
  link_share        what the long flows under test got, of what all long flows got
  share             what one of them got, over an even split, so that 1 is fair
  first_flow_share  the first one's link_share, where they differ, as in their RTTs
  completion_p50_ms, completion_p95_ms, finished
                    of the flows under test that have a size

A run that stops gets an `error` in runs.csv. The others are written, and the exit
status is 1. The runs share all cores, or as many as OMP_NUM_THREADS allows.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_notes(parser, _NOTES)
    parser.add_argument("scenario", help=f"{SCENARIO_HELP}. It may have a grid")
    parser.add_argument(
        "--scheme", required=True, action="append", help=f"give it once for each: {SCHEME_HELP}"
    )
    parser.add_argument("--seeds", type=int, default=5, help="runs of each, from 0 (default 5)")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")
    add_force_flag(parser)
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> int:
    gc.set_threshold(OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)

    from ccpipe._base.parallel import allowed_threads
    from ccpipe.scenario.load import load_grid

    if arguments.seeds < 1:
        raise InputError(f"--seeds: should be 1 or more, not {arguments.seeds}")
    grid, out, seeds = load_grid(arguments.scenario), arguments.out, range(arguments.seeds)

    from ccpipe.study import runs
    from ccpipe.study.forks import run_forked
    from ccpipe.study.tables import flows_table, runs_table

    schemes = runs.scheme_names(arguments.scheme)
    runs.check_size(grid.points, len(schemes) * arguments.seeds)
    points = runs.prepared(grid.points, schemes)
    tasks = runs.tasks_of(points, schemes, seeds)
    if grid.has_draws:  # a seed settles them, as it does in `ccpipe simulate`
        drawn = [runs.prepared(load_grid(arguments.scenario, s).points, schemes) for s in seeds]
        runs_a_point = len(schemes) * len(seeds)
        tasks = [
            task._replace(scenario=drawn[task.seed][number // runs_a_point].scenario)
            for number, task in enumerate(tasks)
        ]
    kinds = {(t.scenario.files, *t.scenario.rivals, t.scheme): t for t in tasks}.values()
    inputs = [file for task in kinds for file in files_read(task.scenario, task.scheme)]
    inputs += scenario_files(arguments.scenario)
    paths = {key: out / name for key, name in _FILES.items()}
    with outputs.claim("compare", paths.values(), set(inputs), arguments.force) as held:
        from ccpipe.report.study.axes import study_of
        from ccpipe.report.study.folder import possible_figures, write_folder

        study = study_of(grid, points)
        held.hold(out / "figures" / "score.pdf")  # this checks the folder, before the work
        for file in possible_figures(out, study):
            held.hold(file)
        outcomes = run_forked(tasks, allowed_threads(), _progress(len(tasks)))
        errors = [outcome.run["error"] for outcome in outcomes if "error" in outcome.run]
        if len(errors) == len(outcomes):
            raise InputError(errors[0])
        abouts = [task.about for task in tasks]
        tables = runs_table(abouts, outcomes), flows_table(abouts, outcomes)
        write_folder(out, held, study, *tables)
    counts = {"points": len(points), "run_count": len(tasks), "stopped": len(errors)}
    files = {key: str(path) for key, path in paths.items()}
    show({"keys": grid.keys, "schemes": schemes, **counts, **files}, arguments.json)
    if errors:
        print(f"ccpipe: {len(errors):,} runs stopped. The first: {errors[0]}", file=sys.stderr)
    return 1 if errors else 0


def _progress(total: int) -> Callable[[], None]:
    """To be called as each run ends, from any thread."""
    counter, on_terminal = itertools.count(1), sys.stderr.isatty()
    began = shown = 0.0

    def on_done() -> None:
        nonlocal began, shown
        done, now = next(counter), time.monotonic()
        if not began:  # the first run may have waited for the compiler
            began = shown = now
        if done == total or now - shown > (_ON_TERMINAL_S if on_terminal else _IN_LOG_S):
            shown, left_s = now, (now - began) * (total - done) / max(done - 1, 1)
            line = f"{done:,} of {total:,} runs" + f", about {left_s:.0f} s left" * (done < total)
            end = "\r" if on_terminal and done < total else "\n"
            print(line.ljust(50 * on_terminal), end=end, file=sys.stderr, flush=True)

    return on_done
