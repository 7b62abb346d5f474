"""Troubles of the flows and their hosts: who sends, what, and on which transport."""

from typing import Any

from ccpipe.control.schemes import label
from ccpipe.env.space.knobs import Options, Range, rounded
from ccpipe.env.space.troubles.draft import AT, Draft, Troubles, percent

troubles = Troubles()
RIVALS = ("cubic", "bbr3", "bbr", "newreno")
# With fewer, chance would decide how many messages fall in a run's last third.
SEQUENCE_ROUNDS = 12
_SMALL_BYTES = 1000
_MOST_SHORT_FLOWS = 150
_MOST_WINDOW_BYTES = 2 * 10**9  # a scenario takes no larger one


@troubles.new(
    0.1,
    flows=Range(2, 64, plain=2, whole=True),
    last_start=Range(0, 0.3, plain=0),
    delay_ratio=Range(1.2, 4, plain=1, optional=True),
)
def crowd(draft: Draft, flows: int, last_start: float, delay_ratio: float) -> str:
    count, extra_ms = min(flows, draft.most_flows), draft.scaled_delay_ms(delay_ratio)
    extra_ms -= draft.delay_ms
    draft.keys["flows"] = [
        _but_zeros(start=draft.time_s(last_start * part), extra_delay=rounded(extra_ms * part))
        for part in (number / (count - 1) for number in range(count))
    ]
    words = f"{count} of its flows start"
    words += f" over {draft.time_s(last_start):g} s" if last_start else " together"
    return words + f", with up to {rounded(extra_ms):g} ms more delay" * (extra_ms > 0)


@troubles.new(
    0.05,
    meets=Options(("jitter", "ack_bursts", "delay_rise")),
    size_ms=Range(1, 60, plain=1),
    at=AT,
)
def uneven_flows(draft: Draft, meets: str, size_ms: float, at: float) -> str:
    if len(draft.flows) == 1:
        draft.flows.append({})
    size_ms, at_s = draft.short(size_ms), draft.time_s(at)
    kinds: dict[str, tuple[dict[str, Any], str]] = {
        "jitter": ({"jitter_ms": size_ms}, f"up to {size_ms:g} ms of jitter"),
        "ack_bursts": ({"ack_burst_ms": size_ms}, f"ACKs in bursts {size_ms:g} ms apart"),
        "delay_rise": (
            {"delay_steps": [{"at": at_s, "delay": size_ms}]},
            f"{size_ms:g} ms more delay from {at_s:g} s",
        ),
    }
    keys, words = kinds[meets]
    draft.flows[0].update(keys)
    return f"one of its {len(draft.flows)} flows has {words}"


@troubles.new(
    0.15,
    type=Options(("chunks", "requests", "frames")),
    load=Range(0.1, 0.9, plain=0.5),
    gap_s=Range(0.2, 8, plain=1),
)
def app(draft: Draft, type: str, load: float, gap_s: float) -> str:
    load, gap_s = load / len(draft.flows), min(gap_s, draft.time_s(1 / 9))
    size_bytes = round(rounded(load * draft.bytes_a_s * gap_s, 2))
    rate_mbps, size = rounded(load * draft.rate_mbps, 2), f"{size_bytes / 1000:g} kB"
    keys, words = {
        "chunks": ({"size_bytes": size_bytes, "every_s": gap_s}, f"{size} every {gap_s:g} s"),
        "requests": (
            {"size_bytes": size_bytes, "size_log_std": 1, "think_s": gap_s},
            f"responses of about {size}, {gap_s:g} s apart",
        ),
        "frames": ({"rate_mbps": rate_mbps, "fps": 30}, f"{rate_mbps:g} Mbps of video frames"),
    }[type]
    for flow in draft.flows:
        flow["app"] = {"type": type, **keys}
    return f"it sends {words}"


@troubles.new(
    0.1,
    excludes="app",
    size_bytes=Range(10_000, 3_000_000, plain=100_000),
    small_first=Range(0, 3, plain=0, whole=True),
    pause_s=Range(0.05, 5, plain=0.5),
)
def sequence(draft: Draft, size_bytes: float, small_first: int, pause_s: float) -> str:
    """The pauses alone fill the run, or a flow that was done early would seem to have collapsed.

    `pause_s` has set the run's length, as far as the path allows.
    """
    pause_s = draft.time_s(1 / SEQUENCE_ROUNDS)
    room_bytes = draft.bytes_a_s * pause_s / 2 / len(draft.flows)
    size_bytes = round(rounded(max(min(size_bytes, room_bytes), _SMALL_BYTES), 2))
    small = [{"size_bytes": _SMALL_BYTES}] * small_first
    messages = [*small, {"size_bytes": size_bytes, "think_s": pause_s}] * SEQUENCE_ROUNDS
    if not small:
        messages.insert(0, {"size_bytes": size_bytes})
    for flow in draft.flows:
        flow["app"] = {"type": "sequence", "messages": messages}
    words = f"it sends {size_bytes / 1000:g} kB after each pause of {pause_s:g} s"
    return words + f", with {small_first} × 1 kB before the pause" * bool(small)


@troubles.new(0.06, packets=Range(1, 100, plain=10, whole=True))
def first_window(draft: Draft, packets: int) -> str:
    for flow in draft.flows:
        flow["initial_window_packets"] = packets
    return f"its first window is {packets} packet" + "s" * (packets > 1)


@troubles.new(
    0.1,
    scheme=Options(RIVALS),
    flows=Range(2, 8, plain=1, optional=True, whole=True),
    order=Options(("together", "first", "later", "leaving")),
    delay_ratio=Range(1.2, 4, plain=1, optional=True),
)
def competitor(draft: Draft, scheme: str, flows: int, order: str, delay_ratio: float) -> str:
    own, gap_s = draft.flows, draft.time_s(0.15)
    del own[63:]
    count = min(flows, draft.most_flows - 1, 64 - len(own))
    extra_ms = rounded(draft.scaled_delay_ms(delay_ratio) - draft.delay_ms)
    keys, words = {
        "together": ({}, ""),
        "first": ({}, f", and starts {gap_s:g} s later"),
        "later": ({"start": gap_s}, f" from {gap_s:g} s"),
        "leaving": ({"stop": draft.time_s(0.5)}, f" until {draft.time_s(0.5):g} s"),
    }[order]
    for flow in own if order == "first" else ():
        flow["start"] = rounded(flow.get("start", 0) + gap_s)
    own += [{"scheme": scheme, **keys, **_but_zeros(extra_delay=extra_ms)} for _ in range(count)]
    others = f"{count} {label(scheme)} flows" if count > 1 else f"a {label(scheme)} flow"
    return f"it runs beside {others}" + f" with {extra_ms:g} ms more delay" * (extra_ms > 0) + words


@troubles.new(0.05, load=Range(0.05, 0.5, plain=0.05))
def short_flows(draft: Draft, load: float) -> str:
    total_bytes = load * draft.bytes_a_s * draft.duration_s
    size_bytes = round(rounded(max(min(50_000, total_bytes / 10), total_bytes / _MOST_SHORT_FLOWS)))
    per_second = rounded(load * draft.bytes_a_s / size_bytes)
    draft.keys["arrivals"] = {"scheme": "cubic", "per_second": per_second, "size_bytes": size_bytes}
    return f"CUBIC flows of {size_bytes / 1000:g} kB take {percent(load)} of the link"


@troubles.new(0.05)
def reverse_flow(draft: Draft) -> str:
    del draft.flows[63:]
    draft.flows.append({"scheme": "cubic", "reverse": True})
    draft.downlink.setdefault("queue_size_packets", draft.queue_packets)
    return "a CUBIC flow fills the ACKs' direction"


@troubles.new(factor=Range(0.6, 1.6, plain=1), joining=Range(0, 1, plain=0, whole=True))
def second_hop(draft: Draft, factor: float, joining: int) -> str:
    rate_mbps = rounded(draft.rate_mbps * draft.rate_factor(factor))
    uplink = {"rate_mbps": rate_mbps, "queue_size_packets": draft.queue_packets}
    draft.keys["hops"] = [{"name": "second", "uplink": uplink}]
    others = [flow for flow in draft.keys.get("flows", ()) if "scheme" in flow and joining]
    for flow in others:
        flow.update(
            hops=["second"], extra_delay=rounded(flow.get("extra_delay", 0) + draft.delay_ms)
        )
    return f"a second hop has {rate_mbps:g} Mbps" + ", and the others cross only that" * bool(
        others
    )


@troubles.new(0.08, queue=Options(("codel", "pie", "fq_codel", "dualpi2")))
def ecn(draft: Draft, queue: str) -> str:
    """A queue that is managed already keeps its type."""
    if draft.uplink.get("queue_type", "drophead") == "drophead":
        draft.uplink["queue_type"] = queue
    draft.uplink["ecn"] = True
    for flow in draft.flows:
        flow["ecn"] = True
    return f"the peers ask for ECN, and {draft.uplink['queue_type']} marks"


@troubles.new(size_bytes=Range(128, 9000, plain=1500, whole=True))
def packet_size(draft: Draft, size_bytes: int) -> str:
    """`size_bytes` has set the draft's, as far as the rate allows."""
    for flow in draft.flows:
        flow["packet_bytes"] = draft.packet_bytes
    return f"packets have {draft.packet_bytes:,} bytes"


@troubles.new(1 / 3)
def tcp(draft: Draft) -> str:
    draft.keys["transport"] = "tcp"
    return "the transport is TCP"


@troubles.new(0.05, bdp=Range(0.25, 4, plain=4))
def receive_window(draft: Draft, bdp: float) -> str:
    least_bytes = max(16_000, 10 * draft.packet_bytes)
    size_bytes = round(rounded(max(bdp * draft.bytes_a_s * draft.delay_ms / 500, least_bytes), 2))
    size_bytes = min(size_bytes, _MOST_WINDOW_BYTES)
    draft.keys["receive_window"] = size_bytes
    return f"the receiver's window is {size_bytes / 1000:g} kB"


@troubles.new(std=Range(0.01, 0.3, plain=0.01))
def rtt_noise(draft: Draft, std: float) -> str:
    draft.keys["rtt_noise_std"] = std
    return f"the RTTs that it measures are off by {percent(std)}"


@troubles.new(0.05, delay_ms=Range(0.5, 20, plain=0.5))
def slow_host(draft: Draft, delay_ms: float) -> str:
    draft.keys["decision_delay_ms"] = delay_ms
    return f"a decision takes {delay_ms:g} ms"


def _but_zeros(**keys: float) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}
