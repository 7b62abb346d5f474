"""`ccpipe calibrate`: fits a scenario to what schemes achieved on a real path."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ccpipe._base import outputs
from ccpipe.calibration.measurements import read_path
from ccpipe.cli.output import add_force_flag, add_json_flag, add_notes, show
from ccpipe.cli.ranges import within

_NOTES = """\
A table may have several runs of a scheme, whose medians are used, and a column such as
path or site. Schemes that ccpipe lacks are skipped. The limits are 0.01 to 10,000 Mbps,
16 schemes, 1,000 paths and 20 MB.

what it reports:
  parameters         rate_mbps, one-way delay_ms, queue_packets, loss and delivery
  replication_error  the mean of abs(simulated - real) / real, over the schemes' two
                     figures, on seeds that the search never used
  left_out_error     a scheme's error on a link that was fitted to the others alone
  ranges             each parameter's extremes among links whose error is within 0.02
                     of the best; the true ranges may be wider
  undetermined       the parameters that the measurements can't pin down

It also fits the transport, and whether LEDBAT has a slow start, which RFC 6817 leaves open.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_notes(parser, _NOTES)
    parser.add_argument(
        "measurements",
        type=Path,
        help="a table of scheme, throughput_mbps and p95_delay_ms, or a pantheon_perf.json",
    )
    parser.add_argument("--out", type=Path, required=True, help="the scenario to write, as YAML")
    parser.add_argument("--path", help="which path to fit, if the table's path column has several")
    parser.add_argument(
        "--transport", choices=("tcp", "quic"), help="what was measured; by default, what fits"
    )
    parser.add_argument(
        "--duration", type=within(1, 600), default=30, help="seconds that each run lasted (30)"
    )
    parser.add_argument(
        "--decimal", choices=("point", "comma"), help="the table's mark, if it leaves that open"
    )
    parser.add_argument("--seed", type=within(0, 2**32 - 1, int), default=0)
    parser.add_argument(
        "--effort", type=within(0.01, 100), default=1, help="scales the length of the search (1)"
    )
    add_force_flag(parser)
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    file, out = arguments.measurements, arguments.out
    read_path(file, arguments.path, arguments.decimal)  # before the simulator loads
    with outputs.claim("calibrate", [out], [file], arguments.force) as held:
        from ccpipe.calibration.fit import calibrate

        fit = calibrate(
            file,
            arguments.path,
            arguments.seed,
            transport=arguments.transport,
            duration_s=arguments.duration,
            effort=arguments.effort,
            decimal=arguments.decimal,
            progress=lambda text: print(text, file=sys.stderr),
        )
        fit.write_scenario(held.staged(out))
    if arguments.json:
        show({**fit.info(), "out": str(out)}, as_json=True)
    else:
        print(*_lines(fit.info()), f"wrote {out}", sep="\n")


def _lines(info: dict[str, Any]) -> list[str]:
    def error(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}"

    lines = [f"{'parameter':<15}{'fitted':<10}fits about as well"]
    for name, value in info["parameters"].items():
        span = "{:g} to {:g}".format(*info["ranges"][name]) if name in info["ranges"] else ""
        loose = "not pinned down by the data" * (name in info["undetermined"])
        lines.append(f"{name:<15}{value!s:<10}{span:<22}{loose}".rstrip())
    lines += [
        f"{'transport':<15}{info['transport']}"
        + ", and LEDBAT with no slow start" * (not info["ledbat_slow_start"]),
        "",
        f"{'scheme':<12}{'Mbps: real, fit':>18}{'p95 ms: real, fit':>20}   error  left out",
    ]
    for one in info["schemes"]:
        rates = f"{one['measured_mbps']:.2f}, {one['simulated_mbps']:.2f}"
        delays = f"{one['measured_p95_delay_ms']:.0f}, {one['simulated_p95_delay_ms']:.0f}"
        errors = f"{error(one['error']):>8}{error(one['left_out_error']):>10}"
        lines.append(f"{one['scheme']:<12}{rates:>18}{delays:>20}{errors}")
    lines += ["", f"replication_error  {error(info['replication_error'])}"]
    lines.append(f"left_out_error     {error(info['left_out_error'])}")
    if info["skipped_schemes"]:
        lines.append(f"skipped, as ccpipe lacks them: {', '.join(info['skipped_schemes'])}")
    if info["incomplete_schemes"]:
        lines.append(f"skipped, as a figure is missing: {', '.join(info['incomplete_schemes'])}")
    return lines
