"""Holds the numbers of docs/controller.md to the controller."""

import math
import re
from collections import deque
from pathlib import Path

import numpy as np
import pytest

from ccpipe.control.bridge import Bridge, Feedback
from ccpipe.control.learned.observation import layout
from ccpipe.control.spec import policy_choice
from ccpipe.pipeline.config.compose import train_settings

PAGE = Path(__file__).resolve().parents[2] / "docs" / "controller.md"
PACKET_BYTES, SERVICE_US, RTT_US, WINDOW_PACKETS, END_US = 1200, 1000, 40_000, 50, 1_000_000


def run_to_the_decision(settings):
    """The page's link and flow. Every earlier decision asks for the page's window."""
    bridge = Bridge(policy_choice(settings.observation, settings.actions), PACKET_BYTES)
    features, values = layout(settings.observation), np.zeros(settings.observation.size, np.float32)
    flight, leaves_us = deque(), -SERVICE_US
    bridge.start(0, RTT_US)
    bridge.controller["window"]["slow_start"] = False  # its overshoot would bring on a drain
    for now_us in range(0, END_US + 1, 100):
        if flight and flight[0][0] <= now_us:
            _, sent_us, stamp = flight.popleft()
            bridge.on_feedback(now_us, Feedback(acked=[stamp], rtt_us=now_us - sent_us))
        if now_us >= bridge.due_us and bridge.step_ends(now_us):
            bridge.observe(now_us, features, values)
            if now_us == END_US:
                return bridge, values
            pull = settings.actions.rules.backlog.pull * (bridge.window_bytes / PACKET_BYTES) ** 0.5
            bridge.act(0, WINDOW_PACKETS - pull)
        if now_us >= bridge.next_us and (len(flight) + 1) * PACKET_BYTES <= bridge.window_bytes:
            leaves_us = max(leaves_us + SERVICE_US, now_us)
            flight.append((leaves_us + RTT_US, now_us, bridge.on_sent(now_us, PACKET_BYTES)))
    pytest.fail("no step ends when the page says")


def test_the_worked_step_has_the_controllers_numbers():
    settings, page = train_settings([]), PAGE.read_text()
    seen, text = settings.observation, " ".join(page.split())
    bridge, values = run_to_the_decision(settings)
    step = bridge.controller["policy"]["step"]

    rows = re.findall(r"^\| `(\w+)` \|.*\| ([\d.]+) \|$", page, re.MULTILINE)
    assert {name: float(value) for name, value in rows} == pytest.approx(
        {name: step[name] for name in ("sent", "acked", "lost", "window")}
        | {"mean_rtt": step["mean_rtt_us"] / 1000, "calm_rtt": step["calm"]["rtt_us"] / 1000}
        | {name: step[name] * 1000 for name in ("rate", "best_rate")}
        | {
            name: values[seen.per_step.index(name)]
            for name in ("excess_mean", "window_to_path", "acked_to_sent", "loss_share")
        },
        abs=0.005,
    )

    factors, probabilities = (
        [float(cell) for cell in re.search(rf"^\| {name} \|(.*)\|$", page, re.M)[1].split("|")]
        for name in ("factor", "probability")
    )
    assert factors == [factor for factor, _ in settings.actions.changes]
    assert settings.actions.pick == "mean" and sum(probabilities) == pytest.approx(1)
    factor = math.prod(each**weight for each, weight in zip(factors, probabilities, strict=True))
    bridge.act(factor, 0)
    window = bridge.window_bytes / PACKET_BYTES
    guard = settings.actions.rules.guard
    path_packets = step["long_best_rate"] * step["calm"]["rtt_us"]
    for phrase in (
        f"{len(seen.per_step)} features for each of the last {seen.history} steps",
        f"{len(seen.latest)} more",
        f"{seen.size} numbers",
        "layers of {} and {}".format(*settings.model.hidden_sizes),
        f"= {factor:.3f}",
        f"= {window:.1f} packets",
        f"= {guard.free_packets + guard.max_bdps * path_packets:.0f} packets",
        f"= {WINDOW_PACKETS + step['acked'] + 1:.0f} packets",
        f"every {bridge.us_per_byte * PACKET_BYTES / 1000:.2f} ms",
        f"at {bridge.due_us / 1e6:.2f} s",
    ):
        assert phrase in text
