"""Troubles of the path: its losses, its timing, its capacity and its queue."""

from ccpipe.env.space.knobs import Options, Range, rounded
from ccpipe.env.space.troubles.draft import AT, Draft, Troubles, percent
from ccpipe.traces.trace import MAX_RATE_MBPS

troubles = Troubles()
_LEAST_ACK_MBPS = 0.1
_LEAST_BURST_MS = 0.1  # a scenario takes no shorter one
_LOSS = Range(0.0001, 0.15, plain=0.0001)
_CHANGES = Range(2, 16, plain=1, optional=True, whole=True)


def _again(changes: int) -> str:
    return f", the first of {changes} changes to and fro" if changes > 1 else ""


@troubles.new(
    0.1,
    share=_LOSS,
    burst_packets=Range(1.5, 4, plain=1, optional=True),
)
def loss(draft: Draft, share: float, burst_packets: float) -> str:
    draft.uplink["loss"] = share
    if burst_packets == 1:
        return f"{percent(share)} of packets are lost at random"
    draft.uplink["loss_burst_packets"] = burst_packets
    return f"{percent(share)} of packets are lost, in bursts of {burst_packets:g}"


@troubles.new(0.05, excludes="loss", share=_LOSS, length_ms=Range(2, 200, plain=2))
def loss_bursts(draft: Draft, share: float, length_ms: float) -> str:
    length_ms = max(draft.short(length_ms), _LEAST_BURST_MS)
    draft.uplink.update(loss=share, loss_burst_ms=length_ms)
    return f"{percent(share)} of packets are lost, in bursts of {length_ms:g} ms"


@troubles.new(share=Range(0.001, 0.2, plain=0.001))
def ack_loss(draft: Draft, share: float) -> str:
    draft.downlink["loss"] = share
    return f"{percent(share)} of ACKs are lost"


@troubles.new(is_of_access=True, gap_ms=Range(2, 100, plain=2, whole=True))
def bursts(draft: Draft, gap_ms: int) -> str:
    draft.uplink["burst_ms"] = gap_ms
    return f"packets leave in bursts {gap_ms} ms apart"


@troubles.new(is_of_access=True, gap_ms=Range(2, 100, plain=2, whole=True))
def ack_bursts(draft: Draft, gap_ms: int) -> str:
    draft.downlink["burst_ms"] = gap_ms
    return f"ACKs come in bursts {gap_ms} ms apart"


@troubles.new(is_of_access=True, ratio=Range(2, 200, plain=2))
def slow_acks(draft: Draft, ratio: float) -> str:
    rate_mbps = max(rounded(draft.rate_mbps / ratio), _LEAST_ACK_MBPS)
    draft.downlink.update(rate_mbps=rate_mbps, queue_size_packets=100)
    return f"ACKs return at only {rate_mbps:g} Mbps"


@troubles.new(
    is_of_access=True,
    max_packets=Range(16, 256, plain=64, whole=True),
    access_ms=Range(0.2, 10, plain=0.2),
)
def wifi(draft: Draft, max_packets: int, access_ms: float) -> str:
    draft.uplink["aggregation"] = {"max_packets": max_packets, "access_ms": access_ms}
    return f"Wi-Fi sends up to {max_packets} packets at once, after waits of {access_ms:g} ms"


@troubles.new(most_ms=Range(0.5, 50, plain=0.5), on=Options(("packets", "acks")))
def jitter(draft: Draft, most_ms: float, on: str) -> str:
    most_ms = draft.short(most_ms)
    (draft.downlink if on == "acks" else draft.uplink)["jitter_ms"] = most_ms
    return f"{'ACKs' if on == 'acks' else on} meet up to {most_ms:g} ms of jitter"


@troubles.new(share=Range(0.001, 0.5, plain=0.001), delay_ms=Range(1, 50, plain=1))
def reordering(draft: Draft, share: float, delay_ms: float) -> str:
    delay_ms = draft.short(delay_ms)
    draft.uplink["reorder"] = {"share": share, "delay_ms": delay_ms}
    return f"{percent(share)} of packets are held for {delay_ms:g} ms, and overtaken"


@troubles.new(is_of_access=True)
def poisson(draft: Draft) -> str:
    draft.uplink["delivery"] = "poisson"
    return "packets leave at random moments"


@troubles.new(
    0.08,
    is_of_access=True,
    log_std=Range(0.1, 1, plain=0.1),
    correlation_ms=Range(50, 5000, plain=1000),
)
def fading(draft: Draft, log_std: float, correlation_ms: float) -> str:
    draft.uplink["fading"] = {"log_std": log_std, "correlation_ms": correlation_ms}
    return f"the rate fades at random (log_std {log_std:g}, over {correlation_ms:g} ms)"


@troubles.new(factor=Range(1.5, 20, plain=1.5), at=AT, changes=_CHANGES)
def rate_fall(draft: Draft, factor: float, at: float, changes: int) -> str:
    lower, times_s = rounded(draft.rate_factor(1 / factor)), draft.times_s(at, changes)
    steps = [{"at": at_s, "factor": 1 if n % 2 else lower} for n, at_s in enumerate(times_s)]
    draft.uplink["rate_steps"] = steps
    return f"the rate falls to {percent(lower)} at {times_s[0]:g} s{_again(changes)}"


@troubles.new(factor=Range(1.5, 20, plain=1.5), at=AT)
def rate_rise(draft: Draft, factor: float, at: float) -> str:
    lower, at_s = rounded(draft.rate_factor(1 / factor)), draft.time_s(at)
    later = [step for step in draft.uplink.get("rate_steps", ()) if step["at"] > at_s]
    draft.uplink["rate_steps"] = [{"at": 0, "factor": lower}, {"at": at_s, "factor": 1}, *later]
    return f"the link has only {percent(lower)} of its rate until {at_s:g} s"


@troubles.new(0.07, factor=Range(1.1, 4, plain=1.1), at=AT, changes=_CHANGES)
def delay_rise(draft: Draft, factor: float, at: float, changes: int) -> str:
    delays_ms, times_s = (draft.scaled_delay_ms(factor), draft.delay_ms), draft.times_s(at, changes)
    steps = [{"at": at_s, "delay": delays_ms[n % 2]} for n, at_s in enumerate(times_s)]
    draft.keys["delay_steps"] = steps
    return f"the delay rises to {delays_ms[0]:g} ms at {times_s[0]:g} s{_again(changes)}"


@troubles.new(factor=Range(1.1, 4, plain=1.1), at=AT)
def delay_fall(draft: Draft, factor: float, at: float) -> str:
    step = {"at": draft.time_s(at), "delay": draft.scaled_delay_ms(1 / factor)}
    others = [each for each in draft.keys.get("delay_steps", ()) if each["at"] != step["at"]]
    draft.keys["delay_steps"] = sorted([*others, step], key=lambda each: each["at"])
    return f"the delay falls to {step['delay']:g} ms at {step['at']:g} s"


@troubles.new(
    0.08,
    length_s=Range(0.1, 15, plain=0.1),
    at=Range(0.02, 0.5, plain=0, optional=True),
    count=Range(2, 8, plain=1, optional=True, whole=True),
)
def outage(draft: Draft, length_s: float, at: float, count: int) -> str:
    length_s = min(length_s, draft.time_s(1 / 3 / count))
    starts_s = draft.times_s(at, count)
    draft.uplink["outages"] = [{"start": s, "stop": round(s + length_s, 3)} for s in starts_s]
    when = f"from {starts_s[0]:g} s" if at else "from the start"
    return f"the link is dead for {length_s:g} s {when}" + f", {count} times in all" * (count > 1)


@troubles.new(
    share=Range(0.05, 0.9, plain=0.5), burst_bytes=Range(15_000, 4_000_000, plain=100_000)
)
def policer(draft: Draft, share: float, burst_bytes: float) -> str:
    rate_mbps = rounded(draft.rate_mbps * draft.rate_factor(share))
    draft.uplink["policer"] = {"rate_mbps": rate_mbps, "burst_bytes": round(burst_bytes)}
    return f"a policer allows {rate_mbps:g} Mbps, with a bucket of {burst_bytes / 1000:g} kB"


@troubles.new(
    0.25,
    type=Options(("codel", "pie", "fq_codel", "dualpi2", "drophead")),
    ecn=Range(0, 1, plain=0, whole=True),
)
def queue(draft: Draft, type: str, ecn: int) -> str:
    draft.uplink["queue_type"] = type
    if ecn and type not in ("dualpi2", "drophead"):
        draft.uplink["ecn"] = True
    return f"the queue is {type}" + ", with ECN" * ("ecn" in draft.uplink)


@troubles.new(load=Range(0.1, 1.5, plain=0.1), period_s=Range(0.02, 5, plain=1))
def cross_traffic(draft: Draft, load: float, period_s: float) -> str:
    rate_mbps, period_s = (
        min(rounded(load * draft.rate_mbps), MAX_RATE_MBPS),
        max(draft.short(period_s), 0.001),
    )
    source = {"rate_mbps": rate_mbps, "mean_on_s": period_s, "mean_off_s": period_s}
    draft.keys["cross_traffic"] = [source]
    return f"cross traffic of {rate_mbps:g} Mbps comes and goes, for {period_s:g} s at a time"
