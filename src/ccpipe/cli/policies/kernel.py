"""`ccpipe kernel`."""

import argparse
from typing import Any

from ccpipe.cli.output import add_json_flag, add_notes, show

HAS_SUBCOMMANDS = True
_POLICY_HELP = "a policy file, FILE:throughput, or `policy` for the shipped one"
_SHARE_HELP = "the share of new connections that get the policy, from 0 to 1; the rest get CUBIC"
_ACTIONS = {
    "load": "make a policy a congestion control that sockets may choose; no default changes",
    "share": "change the share of new connections that get a loaded policy",
    "status": "show each policy that the kernel holds, with its connections beside CUBIC's",
    "connections": "show the controller's phase and estimates for each connection",
    "stop": "hand every connection, open or yet to come, to CUBIC",
    "resume": "after a stop, give the policy to new connections again",
    "unload": "stop a policy, and withdraw its name",
}
_LISTINGS = ("status", "connections")
_OUTCOMES = {
    "loaded": "loaded {name}; choose it with TCP_CONGESTION, as in iperf3 -C {name}",
    "replaced": "replaced {name}",
    "unchanged": "{name} is already as you ask",
    "adjusted": "changed the share of {name}; open connections stay in their groups",
    "stopped": "stopped {name}; each connection goes on with CUBIC from its next ACK",
    "resumed": "resumed {name}; connections that went to CUBIC stay with it",
    "unloaded": "unloaded {name}",
    "absent": "no policy is loaded as {name}",
}
_STATUS_NOTES = """\
of a program:
  state             loaded, stopped, or draining once it has lost its name
  id, holders       tells programs of one name apart; the sockets and namespaces with it
  weights_sha256, replacements
                    as `inspect` shows it; how often only the weights have changed
  connections_handed_over, connections_while_stopped, connections_without_memory
                    those that got CUBIC for a stop, or for lack of memory
  decisions, ns_per_decision
                    their number and mean cost
  decisions_at_min_window
                    those that left two packets, outside slow start, drains and probes
  guard_cuts        decisions in which the rules shrank the window more than was asked
  guard_overrides   those in which it changed anything, which is mostly harmless

of its two groups, policy and cubic, from a connection's handshake to its end or a stop:
  bytes             those that were acknowledged
  sent_segments, resent_segments, marked_segments, timeouts
                    as nstat counts them, less resent SYNs and a connection's last timeout
  rtt_ms, delivery_rate_mbps
                    histograms, with a sample at each ACK

If the kernel doesn't let eBPF call CUBIC, only that group's connections are counted.
For Prometheus, names start with ccpipe_, and the labels are name, id, weights and group.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for action, summary in _ACTIONS.items():
        own = actions.add_parser(action, help=summary, description=summary)
        if action == "load":
            own.add_argument("policy", help=_POLICY_HELP)
            own.add_argument("--share", metavar="X", help=f"{_SHARE_HELP} (as it was, or 1)")
        if action == "share":
            own.add_argument("share", metavar="X", help=_SHARE_HELP)
        if action not in _LISTINGS:
            own.add_argument("--name", default="ccpipe", help="its name in the kernel (ccpipe)")
        formats = own.add_mutually_exclusive_group()
        add_json_flag(formats)  # type: ignore[arg-type]
        if action == "status":
            add_notes(own, _STATUS_NOTES)
            formats.add_argument(
                "--prometheus", action="store_true", help="print Prometheus's text format"
            )


def run(arguments: argparse.Namespace) -> None:
    from ccpipe.linux import kernel

    if arguments.action in _LISTINGS and not arguments.json:
        layout = "--prometheus" if getattr(arguments, "prometheus", False) else "--table"
        return print(kernel.output_of(arguments.action, layout), end="")
    result = _act(arguments)
    if arguments.json:
        return show(result, as_json=True)
    print(_OUTCOMES[result["outcome"]].format(name=result["name"]))
    if result.get("state") == "loaded" and (result["share"] < 1 or result["outcome"] == "adjusted"):
        print(f"{100 * result['share']:g}% of its new connections get the policy")
    if "note" in result:
        print(result["note"])


def _act(arguments: argparse.Namespace) -> dict[str, Any]:
    from ccpipe.linux import kernel

    if arguments.action == "load":
        from ccpipe.network.runtime.scheme import policy_path, split_aim

        policy, aim = split_aim(arguments.policy)
        return kernel.load(policy_path(policy), arguments.name, aim, arguments.share)
    if arguments.action == "share":
        return kernel.set_share(arguments.share, arguments.name)
    names = () if arguments.action in _LISTINGS else (arguments.name,)
    return dict(getattr(kernel, arguments.action)(*names))
