"""`ccpipe explain`: one run, decision by decision."""

import argparse
from pathlib import Path

from ccpipe.cli.output import add_force_flag, add_json_flag, add_notes, show
from ccpipe.cli.runs.simulate import SCENARIO_HELP, SCHEME_HELP, files_read, scenario_files

_NOTES = """\
decisions.csv has a row for each decision of a policy, up to 200,000. For any other
scheme it has one about every half RTT, up to 20,000.

  time_s                when the row's interval ends
  capacity_mbps, fair_share_mbps, throughput_mbps, queue_ms
                        means over the interval, at the flow's narrowest hop
  sent_packets, lost_packets, dropped_packets
                        losses are those that the sender noticed, and drops those that
                        queues and policers made
  propagation_rtt_ms    the empty path's true RTT, which the sender can't see
  rtt_ms, smoothed_rtt_ms, base_rtt_ms
                        what the sender measures, and what it takes for the empty path's
  window_packets, in_flight_packets, pacing_mbps
                        as they stand before the decision
  wanted_factor, factor, guarded
                        the change that the network asks for, with the pull towards equal
                        shares; the one that is made; and whether the rules made them differ
  slow_start, held, probe_won
                        whether slow start sets the window, the share of it that the
                        last step could use, and the factor that a probe adds
  p.CHOICE              the probability of each choice
  obs.FEATURE[.N]       the observation, with each value of N steps ago
  effect.FEATURE        how much it moved the logarithm of the factor; past 8,000
                        decisions, only a random 8,000 have one
  state.FIELD           each number in the state of a classic scheme or a plug-in
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_notes(parser, _NOTES)
    parser.add_argument("scenario", help=SCENARIO_HELP)
    parser.add_argument("--scheme", required=True, help=SCHEME_HELP)
    parser.add_argument(
        "--out", type=Path, required=True, help="the folder for index.html and decisions.csv"
    )
    parser.add_argument("--seed", type=int, default=0, help="sets every random draw (default 0)")
    parser.add_argument(
        "--flow", type=int, help="which flow to follow, from 0; by default the one that got least"
    )
    add_force_flag(parser)
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from ccpipe._base import outputs
    from ccpipe.scenario.load import load_scenario

    scenario = load_scenario(arguments.scenario, arguments.seed)
    inputs = scenario_files(arguments.scenario) + files_read(scenario, arguments.scheme)
    page, decisions = arguments.out / "index.html", arguments.out / "decisions.csv"

    from ccpipe.explanation.page import write_page, write_table
    from ccpipe.explanation.story import tell
    from ccpipe.explanation.table import explain

    with outputs.claim("explain", [page, decisions], inputs, arguments.force) as held:
        explanation = explain(scenario, arguments.scheme, arguments.seed, arguments.flow)
        story = tell(explanation)
        write_table(explanation.table, held.staged(decisions))
        write_page(explanation, story, Path(arguments.scenario).name, held.staged(page))
    lines = [story.headline, *story.points]
    if arguments.json:
        files = {"page": str(page), "decisions": str(decisions)}
        show({"summary": lines, "flow": explanation.flow, **files}, as_json=True)
    else:
        print(*lines, f"wrote {page}", sep="\n")
