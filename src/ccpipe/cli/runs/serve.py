"""`ccpipe serve`."""

import argparse
import functools
import sys
from pathlib import Path

from ccpipe.cli.output import add_json_flag, add_notes, show
from ccpipe.cli.runs.emulate import SCHEME_HELP
from ccpipe.errors import InputError

_NOTES = """\
what serve and receive print:
  throughput_mbps, bytes  stream data, so about 5% under what `simulate` counts
  rtt_ms                  the mean of the sender's smoothed RTT
  loss_percent            packets that the sender declared lost, of those sent
  decisions, policy_failures, late_decisions
                          counts; a decision is late 2 ms after it fell due
  decision_median_us, decision_p99_us
                          the time to observe, run the network and apply its answer

requests, each one line on a stream of hq-interop:
  GET /N             N bytes. Block n of 65,536 is the SHAKE-128 of n in decimal, from 0
  GET /              the same, without end
  GET /statistics/1  a line of JSON each second, with those figures

It takes 1,000 connections, with 16 downloads each, and forgets a silent client after
10 s. A qlog stays in memory until its connection ends, so keep such runs short.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_notes(parser, _NOTES)
    parser.add_argument("--scheme", required=True, help=SCHEME_HELP)
    parser.add_argument("--host", default="127.0.0.1", help="where to listen (default 127.0.0.1)")
    parser.add_argument("--port", type=int, required=True, help="a UDP port; 0 takes a free one")
    parser.add_argument("--certificate", type=Path, help="a PEM file; by default it makes its own")
    parser.add_argument("--key", type=Path, help="its private key, if in another file")
    parser.add_argument("--qlog", type=Path, metavar="DIR", help="write each connection's qlog")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.port <= 65535:
        raise InputError(f"--port {arguments.port}: should be from 0 to 65535")
    if arguments.key and not arguments.certificate:
        raise InputError("--key: needs the --certificate that it belongs to")

    from ccpipe.quic import schemes
    from ccpipe.quic.serve import protocol

    scheme = schemes.resolve(arguments.scheme)
    # A first start compiles for some seconds, which nobody should wait for to hear of a bad port.
    protocol.bind(arguments.host, arguments.port).close()

    from ccpipe.quic.serve.server import Server, serve_until_signalled

    say = functools.partial(print, file=sys.stderr, flush=True)
    server = Server(scheme, say, arguments.certificate, arguments.key, arguments.qlog)
    with protocol.bind(arguments.host, arguments.port) as udp:
        show(protocol.run(serve_until_signalled(server, udp)), arguments.json)
