"""The `ccpipe` command. A subcommand is a module with `add_arguments` and `run`."""

import argparse
import contextlib
import importlib
import importlib.util
import io
import os
import sys
import warnings

from ccpipe._base import processor, trust
from ccpipe.errors import InputError, RunError, missing_extra, suggest

# A module is imported only when its command is run, so that `--help` is instant.
_SUMMARIES = {
    "runs.simulate": "run one scenario in the simulator",
    "runs.compare": "run schemes on every point of a scenario's grid, for tables and figures",
    "runs.explain": "show one run decision by decision, on a page and as a table",
    "runs.audit": "check a scheme against RFC 9743, and search for the links where it fails",
    "runs.replay": "feed the arrivals of an mm-link log to a scenario's uplink",
    "runs.emulate": "run one scenario in real time, on real QUIC or the kernel's TCP",
    "runs.shell": "run your own programs at the two ends of a scenario's link",
    "runs.serve": "send data over QUIC to each client that asks, with a scheme or policy",
    "runs.receive": "download from ccpipe serve, and show throughput, RTT and loss",
    "policies.train": "train a policy, or resume its training",
    "policies.demonstrate": "record a scheme's choices, for a policy to be pretrained on",
    "policies.episode": "replay an episode of a training run, packet by packet",
    "policies.inspect": "show what a policy file expects and where it came from",
    "policies.import": "make a policy file from an ONNX network that another library trained",
    "policies.export": "write a policy as C, for Linux, or as TorchScript, ONNX or test vectors",
    "policies.kernel": "load a policy as a congestion control of Linux, watch it, and unload it",
    "traces": "inspect, convert, scale, cut, plot, generate and fit traces",
    "init": "make a working folder, with the workflow, config and starter traces",
    "renew": "bring the Snakefile and dvc.yaml of an older working folder up to date",
    "reproduce": "build a tracked or archived result again, and compare",
    "archive": "pack a result with all that it was made from",
    "calibrate": "fit a scenario to measurements of a real path",
    "compile": "compile ahead all that the other commands need, for a container or a cluster",
    "bench": "measure the speed of the simulator and of training",
}
COMMANDS = {module.rpartition(".")[2]: module for module in _SUMMARIES}
# What commands use in other processes, or only after they have begun to write.
_NEEDED = {
    "train": ("hydra", "torch", "onnx"),
    "compare": ("matplotlib",),
    "import": ("hydra", "torch", "onnx"),
    "init": ("dvc",),
    "reproduce": ("snakemake", "torch"),
    "bench": ("hydra", "torch"),
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    warnings.formatwarning = lambda message, *_, **__: f"ccpipe: warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may not be UTF-8
    try:
        return _dispatch(arguments) or 0
    except ModuleNotFoundError as error:
        if not (message := missing_extra("this command", error.name)):
            raise
        return _fail(message, 2)
    except InputError as error:
        return _fail(str(error), 2)
    except RunError as error:
        return _fail(str(error), 1)
    except BrokenPipeError:
        # Python flushes standard output again at exit, which would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        bad_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | FileExistsError
        where = f"{error.filename}: " if error.filename else ""
        status = 2 if isinstance(error, bad_path | PermissionError) else 1
        return _fail(f"{where}{error.strerror or error}", status)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)


def _dispatch(arguments: list[str]) -> int | None:
    parser = argparse.ArgumentParser(
        prog="ccpipe", description="Train, export and evaluate congestion-control policies."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=_SUMMARIES[module], description=_SUMMARIES[module])
        for name, module in COMMANDS.items()
    }
    if not arguments or arguments[0].startswith("-"):
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=f"ccpipe {version('ccpipe')}")
        parser.parse_args(arguments[:1])  # exits, with the help, the version or the usage
    name = arguments[0]
    if name not in COMMANDS:
        raise InputError(f"unknown command {name}; {suggest(name, COMMANDS)}")
    if name != "shell":  # the user's programs in it would inherit the pins
        processor.pin()
    module = importlib.import_module(f"ccpipe.cli.{COMMANDS[name]}")
    module.add_arguments(parsers[name])
    if not getattr(module, "HAS_SUBCOMMANDS", False):
        parsers[name].add_argument(
            "--trust-code", action="store_true", help="run a policy file that is code"
        )
    # Overrides may stand before, between and after flags; argparse can't mix with subcommands.
    nested = getattr(module, "HAS_SUBCOMMANDS", False)
    parse = parsers[name].parse_args if nested else parsers[name].parse_intermixed_args
    own, given = arguments[1:], argparse.Namespace()
    if getattr(module, "TAKES_A_COMMAND", False):
        end = own.index("--") if "--" in own else len(own)
        own, given.command = own[:end], own[end + 1 :]
    parsed = parse(own, given)
    for package in _NEEDED.get(name, ()):
        if not importlib.util.find_spec(package):
            raise ModuleNotFoundError(name=package)
    with trust.trusting() if getattr(parsed, "trust_code", False) else contextlib.nullcontext():
        return module.run(parsed)


def _fail(message: str, status: int) -> int:
    print(f"ccpipe: {message}", file=sys.stderr)
    return status
