"""`ccpipe train`."""

import argparse
import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ccpipe._base import outputs
from ccpipe.cli.output import add_force_flag, add_notes
from ccpipe.errors import InputError

if TYPE_CHECKING:
    from ccpipe.learn.settings import TrainSettings

_EXPORTS = ("onnx", "vectors.json", "mvfst.pt", "mvfst-task.pt", "tperf.txt", "pt")
_NOTES = """\
in the folder:
  policy.pt, policy.onnx, policy.vectors.json
                    the policy, and its other exports
  episodes.csv      each episode's seed, link, return, throughput, delay and loss
  progress.csv      the curves below
  network.pt, run.json, checkpoints/, logs/
                    the chosen weights, the settings, and the two newest checkpoints

the curves:
  step, seconds     of the whole run, over all attempts
  reward            the mean for a step, with sampled actions; also for each family
  validation_score, validation_failures
                    on the validation links; each kind of failure is counted too
  hard_share        the share of the searched links that were hard
  policy_loss       the objective, negated, which is no measure of progress
  value_loss        half the critic's squared error
  entropy           of the actions, in nats
  kl                how far the learner has moved from the actor
  gradient_norm     before clipping
  policy_lag        the mean number of updates between acting and learning
  action/N          the share of each choice
  steps_per_s, packets_per_step, simulating_s, acting_s, learning_s, searching_s,
  waiting_s         speed, and where the time went; a small network acts inside the
                    simulator, and counts as simulating
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_notes(parser, _NOTES)
    parser.add_argument(
        "--out", type=Path, help="the run's folder; only mvfst-rl's flags need none"
    )
    parser.add_argument("--workers", type=int, default=1, help="local processes (default 1)")
    parser.add_argument("--seed", type=int, help="sets every random draw (default 0)")
    parser.add_argument("--no-tracking", action="store_true", help="leave the run out of MLflow")
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="OVERRIDE",
        help="Hydra's, such as experiment=quick or algorithm.learning_rate=3e-4; or mvfst-rl's",
    )
    add_force_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from ccpipe.learn.launch import launcher
    from ccpipe.learn.store.tables import ProgressReader
    from ccpipe.pipeline.tracking.training import track_training

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    overrides, out, seed = _translated(arguments)
    settings, seed = _settings(overrides, out, seed)
    tracked = (
        contextlib.nullcontext(lambda row: None)
        if arguments.no_tracking
        else track_training(settings, out, seed)
    )
    with outputs.claim("train", [], files_read(settings), arguments.force) as held:
        is_first = not launcher.under_torchrun() or os.environ["RANK"] == "0"
        kept = _hold(held, out, arguments) if is_first else []
        if not launcher.under_torchrun():
            with tracked as on_progress:
                launcher.train(settings, out, seed, arguments.workers, on_progress)
                _export(held, out, kept)
        elif launcher.join(settings, out, seed):
            # The other ranks would wait for MLflow, so the curves are logged at the end.
            with tracked as on_progress:
                for row in ProgressReader(out).new_rows():
                    on_progress(row)
                _export(held, out, kept)


def files_read(settings: "TrainSettings") -> list[Path]:
    from ccpipe.network.runtime.scheme import scheme_file

    links, pretrain = settings.links, settings.pretrain
    files = [*links.training_traces, *links.validation_traces, settings.train.start_from]
    others = [file for job in links.all_jobs() for file in (job.path, *job.files)]
    taught = pretrain and (pretrain.demonstrations or scheme_file(pretrain.scheme))
    return [Path(file) for file in (*files, *others, taught) if file]


def _hold(held: outputs.Outputs, out: Path, arguments: argparse.Namespace) -> list[Path]:
    """Gives the exports of a finished run that stay as they are, such as an earlier release's."""
    from ccpipe.learn.store.folder import CHECKPOINTS, NETWORK, RECORD

    exports = [out / f"policy.{ending}" for ending in _EXPORTS]
    if (out / RECORD).exists():
        may_keep = (out / NETWORK).exists() and not arguments.force
        kept = [path for path in exports if may_keep and path.is_file() and not held.is_own(path)]
        for path in exports:
            if path not in kept:
                held.hold(path)
        return kept
    # With no record of a run here, all that has these names is another's.
    working = [out / name for name in ("progress.csv", "episodes.csv", NETWORK)]
    working += (out / CHECKPOINTS).glob("step-*")
    working += (out / "logs").glob("worker0.log" if "RANK" in os.environ else "worker*.log")
    for path in exports + working:
        held.hold(path, replaces_own=False)
    for path in working:
        held.discard(path)
    held.commit()
    return []


def _settings(overrides: list[str], out: Path, seed: int | None) -> tuple["TrainSettings", int]:
    from ccpipe.learn.launch.watch import say
    from ccpipe.learn.store.folder import RECORD
    from ccpipe.pipeline.config.compose import resumed_settings, train_settings

    if not (out / RECORD).exists():
        return train_settings(overrides), seed or 0
    settings, own_seed = resumed_settings(out, overrides, seed)
    say(f"going on with the settings in {out / RECORD}")
    return settings, own_seed


def _translated(arguments: argparse.Namespace) -> tuple[list[str], Path, int | None]:
    """The overrides, the folder and the seed."""
    from ccpipe.learn.launch.watch import say
    from ccpipe.pipeline.config.mvfst_flags import translate

    overrides, out, seed = arguments.overrides, arguments.out, arguments.seed
    if theirs := translate(overrides):
        if None not in (seed, theirs.seed) and seed != theirs.seed:
            raise InputError(f"--seed {seed} and seed={theirs.seed} differ; give one")
        overrides, out = theirs.overrides, out or Path("runs", theirs.experiment)
        seed = seed if theirs.seed is None else theirs.seed
        say(f"These are mvfst-rl's flags. From experiment={theirs.experiment}, into {out}:")
        say("\n".join(f"  {note}" for note in theirs.notes))
    if not out:
        raise InputError("--out is missing; give the run's folder")
    return overrides, out, seed


def _export(held: outputs.Outputs, out: Path, kept: list[Path]) -> None:
    from ccpipe.learn.launch.watch import say
    from ccpipe.learn.store.export import export
    from ccpipe.learn.store.folder import NETWORK

    policy = out / "policy.pt"
    with tempfile.TemporaryDirectory(prefix="ccpipe-") as scratch:
        export(out / NETWORK, new := Path(scratch, policy.name))
        if policy in kept and _weights(policy) != _weights(new):
            raise InputError(f"{policy}: is not this run's policy; move it away, or add --force")
        for ending in _EXPORTS:
            path = out / f"policy.{ending}"
            if path not in kept and (made := Path(scratch, path.name)).exists():
                shutil.copyfile(made, held.staged(path))
    held.commit()
    say(f"{policy} is this run's" if policy in kept else f"wrote {policy}")


def _weights(policy: Path) -> object:
    from ccpipe.policy.file import read_policy

    with contextlib.suppress(InputError):
        return read_policy(policy).metadata.get("weights_sha256")
    return None
