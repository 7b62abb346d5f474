"""How commands print a result: as one JSON object, or as lines for a person."""

import argparse
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ccpipe.control.schemes import label

if TYPE_CHECKING:
    from ccpipe.scenario.metrics import FlowResult, Run


def add_notes(parser: argparse.ArgumentParser, notes: str) -> None:
    """They end the command's help, with their lines as they stand."""
    parser.epilog, parser.formatter_class = notes, argparse.RawDescriptionHelpFormatter


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_force_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="also replace files that are edited, or not its own"
    )


def show(result: Mapping[str, Any], as_json: bool) -> None:
    print(json.dumps(result, allow_nan=False) if as_json else "\n".join(_lines(result, "")))


def show_run(run: "Run", as_json: bool) -> None:
    result = run.as_dict()
    if not as_json:
        result["flows"] = {
            str(number): f"{label(flow.scheme)}: {_text(flow.metrics.throughput_mbps)} Mbps, "
            f"p95 delay {_text(flow.metrics.p95_delay_ms)} ms"
            + (f", complete in {_text(flow.completion_ms)} ms" if flow.completion_ms else "")
            + (f", messages in {_text(times_ms)} ms" if (times_ms := _message_ms(flow)) else "")
            for number, flow in enumerate(run.flows)
        }
    show(result, as_json)


def _message_ms(flow: "FlowResult") -> tuple[float | None, ...] | None:
    return flow.messages.message_ms if flow.messages else None


def _lines(result: Mapping[str, Any], indent: str) -> list[str]:
    width = max(map(len, result), default=0)
    lines = []
    for key, value in result.items():
        if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            value = {str(index): item for index, item in enumerate(value)}
        if isinstance(value, Mapping):
            lines += [f"{indent}{key}", *_lines(value, indent + "  ")]
        else:
            lines.append(f"{indent}{key:<{width}}  {_text(value)}")
    return lines


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.5g}" if abs(value) < 1e4 else f"{value:.0f}"
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return "-" if value is None else str(value)
