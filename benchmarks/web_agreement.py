"""What a web server sends, on the kernel's TCP and in the simulator, as Markdown.

`sequences` draws keep-alive connections, and compares the time of each message under CUBIC and BBR.
The kernel's runs are kept under --keep. `faults` compares three faults of a policy, which release
0.2's has. That needs root, clang, iproute2 and iperf3. The exit status is 1 if a target is missed.

The simulator's limits for fast paths were chosen against runs like the third fault's flood, so that
is no independent check of them. It also needs a quiet machine, and grows with TBF's bucket.
"""

import argparse
import contextlib
import json
import math
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from linux_agreement import Job, kept, log_uniform, on_kernel, record_all
from targets import Row, print_table, report

from ccpipe.linux import kernel
from ccpipe.linux.flows import buffer_bytes
from ccpipe.network.runtime.scheme import policy_path
from ccpipe.scenario.model import Scenario
from ccpipe.sim.run import simulate

SCHEMES = ("cubic", "bbr")
SMALL, LARGE = {"size_bytes": 1000}, {"size_bytes": 100_000}
RESPONSES = {
    "100 kB after three of 1 kB and a pause": ([SMALL] * 3 + [LARGE | {"think_s": 0.3}], 10),
    "100 kB with a first window of 46": ([LARGE], 46),
}
# The RTT is veth's, of 9 to 15 µs. TBF's bucket is the least that passes TCP's largest burst whole.
SITE = Scenario.model_validate(
    {
        **{"delay": 0.006, "duration": 3, "transport": "tcp"},
        "uplink": {"rate_mbps": 2000, "queue_size_bytes": 1_000_000},
    }
)
BUCKET_BYTES = 70_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    drawn = commands.add_parser("sequences")
    drawn.add_argument("--keep", type=Path, required=True, help="a folder for the kernel's runs")
    drawn.add_argument("--draw", type=int, default=1, help="the seed that draws the sequences")
    drawn.add_argument("--count", type=int, default=20)
    drawn.add_argument("--jobs", type=int, default=4, help="runs side by side")
    drawn.set_defaults(rows=sequences, only_record=False)
    own = commands.add_parser("faults")
    own.add_argument("policy", type=policy_path)
    own.add_argument("--runs", type=int, default=5, help="each figure is their median")
    own.set_defaults(rows=faults)
    return parser.parse_args()


def draw_sequence(draws: random.Random) -> Scenario:
    """Half of the messages follow the last at once. None takes the link for over 0.2 s."""
    rate_mbps, delay_ms = log_uniform(draws, 5, 200), log_uniform(draws, 2, 50)
    messages = [
        {
            "size_bytes": int(log_uniform(draws, 200, min(25_000 * rate_mbps, 1e6))),
            "think_s": log_uniform(draws, 0.005, 1) * (draws.random() < 0.5),
        }
        for _ in range(draws.randint(3, 8))
    ]
    flow = {
        "app": {"type": "sequence", "messages": messages},
        "initial_window_packets": draws.choice((10, 10, 10, 4, 32, 46)),
        "packet_bytes": draws.choice((1500, 1500, 1500, 1280, 576)),
    }
    packets = max(round(log_uniform(draws, 0.5, 4) * rate_mbps * delay_ms / 6), 16)
    busy_s = len(messages) * (0.3 + 0.01 * delay_ms)
    keys = {"delay": delay_ms, "uplink": {"rate_mbps": rate_mbps, "queue_size_packets": packets}}
    keys["duration"] = round(busy_s + sum(each["think_s"] for each in messages), 1)
    return Scenario.model_validate({"transport": "tcp", "flows": [flow], **keys})


def times_ms(run: dict[str, Any]) -> list[float]:
    return [each or math.inf for each in run["flows"][0]["message_ms"]]


def sequences(arguments: argparse.Namespace) -> Iterator[Row]:
    draws = random.Random(arguments.draw)
    drawn = [draw_sequence(draws) for _ in range(arguments.count)]
    groups = {scheme: [Job(scenario, scheme, 0) for scenario in drawn] for scheme in SCHEMES}
    record_all([job for jobs in groups.values() for job in jobs], arguments)
    table, rows = [], []
    for scheme, jobs in groups.items():
        of_sequences, of_messages = [], []
        for number, (job, run) in enumerate(zip(jobs, kept(jobs, arguments.keep), strict=True)):
            real, ours = times_ms(run), times_ms(simulate(*job).as_dict())
            of_sequences.append(error(sum(ours), sum(real)))
            of_messages += map(error, ours, real)
            cells = (" ".join(f"{each:.0f}" for each in times) for times in (real, ours))
            table.append([number, scheme, *cells, f"{of_sequences[-1]:.1%}"])
        for name, errors in (("sequence", of_sequences), ("message", of_messages)):
            median, ninetieth = statistics.median(errors), statistics.quantiles(errors, n=10)[-1]
            measured = f"median {median:.1%}, p90 {ninetieth:.1%}, worst {max(errors):.0%}"
            rows.append(Row(f"{scheme}: a {name}'s error", measured, "median 10%", median <= 0.1))
    print_table(["sequence", "scheme", "Linux, ms", "simulator, ms", "error of the sum"], table)
    return iter(rows)


def error(ours_ms: float, real_ms: float) -> float:
    """A message that never arrived, on either side, counts as wholly wrong."""
    return abs(ours_ms / real_ms - 1) if math.isfinite(ours_ms + real_ms) else 1.0


def faults(arguments: argparse.Namespace) -> Iterator[Row]:
    policy, seeds = str(arguments.policy), range(arguments.runs)

    def compared(name: str, real: float, ours: float) -> Row:
        measured = f"Linux {real:,.0f}, simulator {ours:,.0f}"
        return Row(name, measured, "half to twice", 0 < real / 2 <= ours <= 2 * real)

    for name, (messages, packets) in RESPONSES.items():
        flow = {
            "app": {"type": "sequence", "messages": messages},
            "initial_window_packets": packets,
        }
        keys = {"delay": 20, "duration": 1, "transport": "tcp", "uplink": {"rate_mbps": 200}}
        scenario, last_ms = Scenario.model_validate({"flows": [flow], **keys}), {}
        for label, scheme in (("CUBIC", "cubic"), ("BBR", "bbr"), ("the policy", policy)):
            in_kernel = scheme if scheme == policy else f"linux-{scheme}"
            real = [on_kernel(scenario, in_kernel, seed) for seed in seeds]
            ours = [simulate(scenario, scheme, seed).as_dict() for seed in seeds]
            last_ms[scheme] = [statistics.median(times_ms(r)[-1] for r in x) for x in (real, ours)]
            yield Row(
                f"{name}: {label}, ms", "Linux {:.0f}, simulator {:.0f}".format(*last_ms[scheme])
            )
        excess_ms = (
            own - cubic for own, cubic in zip(last_ms[policy], last_ms["cubic"], strict=True)
        )
        yield compared(f"{name}: the policy's ms beyond CUBIC's", *excess_ms)
    with kernel.holding(arguments.policy) as loaded:
        for label, scheme in (("CUBIC", "cubic"), ("BBR", "bbr"), ("the policy", policy)):
            real = statistics.median(resent(loaded if scheme == policy else scheme) for _ in seeds)
            runs = (simulate(SITE, scheme, seed).metrics for seed in seeds)
            ours = statistics.median(run.queue_drop_rate * run.packets for run in runs)
            row = compared(f"resent in 3 s at 2 Gbps: {label}", real, ours)
            yield row if scheme == policy else Row(row.figure, row.measured)


def ip(text: str, *words: str) -> str:
    return subprocess.check_output(["ip", *text.split(), *words], text=True)


@contextlib.contextmanager
def site() -> Iterator[list[str]]:
    """Two hosts, joined by veth through a router, whose TBF is SITE's uplink. In the sender itself,
    TCP would hear of a full queue at once, and resend nothing."""
    *hosts, router = (f"ccpipe-{os.getpid()}-{name}" for name in ("near", "far", "router"))
    with contextlib.ExitStack() as stack:
        for name in (*hosts, router):
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
        sizes = f"4096 {buffer_bytes(SITE)} {buffer_bytes(SITE)}"
        for side, host in enumerate(hosts):
            ip(f"-n {host} link add wire{side} type veth peer name wire{side} netns {router}")
            for name, number in ((router, 1), (host, 2)):
                ip(f"-n {name} address add 100.64.{side}.{number}/24 dev wire{side}")
                ip(f"-n {name} link set wire{side} up")
            ip(f"-n {host} route add default via 100.64.{side}.1")
            ip(f"netns exec {host} sysctl", *(f"net.ipv4.tcp_{way}mem={sizes}" for way in "rw"))
        ip(f"netns exec {router} sysctl net.ipv4.ip_forward=1")
        link = SITE.uplink
        tbf = f"rate {link.rate_mbps}mbit burst {BUCKET_BYTES} limit {link.queue_size_bytes}"
        ip(f"netns exec {router} tc qdisc add dev wire1 root tbf {tbf}")
        yield hosts


def resent(scheme: str) -> int:
    with site() as (near, far):
        command = ["ip", "netns", "exec", far, "iperf3", "--server", "--one-off", "--forceflush"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                client = f"iperf3 -c 100.64.1.2 -t {SITE.duration:.0f} -C {scheme} --json"
                return json.loads(ip(f"netns exec {near} {client}"))["end"]["sum_sent"][
                    "retransmits"
                ]
            finally:
                server.kill()


if __name__ == "__main__":
    given = parse_arguments()
    sys.exit(report(given.rows(given)))
