"""Draws an episode's link from the audit's space. Links that cost much are drawn less often."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from ccpipe.env.settings import Links, within
from ccpipe.env.space.knobs import Range, rounded
from ccpipe.env.space.links import PATH, WHOLE, Link, Space
from ccpipe.env.space.troubles import TROUBLES
from ccpipe.env.space.troubles.draft import SITE_DELAY_MS

# A rival of each kind, cross traffic and a reverse flow come on top of `links.most_flows`.
OTHER_FLOWS = 10
# What a step costs to learn from, in packets simulated.
_PACKETS_A_STEP = 250
_FLOOR_S, _FLOOR_PACKETS, _PACKET_BITS = 0.02, 256, 9600
_LEAST_STEPS_ALONE, _LEAST_STEPS_SHARED = 70, 100
# A flow with fewer packets in a step has little to decide.
_TELLING_PACKETS = 6
# How far a neighbour's knobs lie from one another, as a share of their range.
_NEIGHBOURLY = 0.03
_MOST_TRIES = 200
# In a family with a trouble of its own, the others are this much rarer.
_BESIDE = 0.3
_LEAST_SITE_MBPS = 100
# A flow with fewer packets in a step is drawn more rarely, by this power, in each version.
_RARER = {1: 0.7, 2: 0.35}
# Version 1 lacks these troubles, keeps these knobs lower, and has less TCP and no shorter queue.
_LEFT_OUT = ("loss_bursts", "uneven_flows", "sequence", "first_window", "ecn", "packet_size")
_HIGHEST = {("loss", "share"): 0.05, ("reordering", "share"): 0.1, ("slow_acks", "ratio"): 50}
_TCP_SHARE, _LEAST_QUEUE_MS = 0.2, 2
_OWN_TROUBLE = {"crowd": "crowd", "rival": "competitor"}

Values = dict[str, dict[str, Any]]


def draw_keys(
    links: Links, family: str, random: np.random.Generator, own: np.random.Generator
) -> dict[str, Any]:
    """`random` picks the link, and `own` moves each of its knobs a little."""
    space = _space(links, family)
    for _ in range(_MOST_TRIES):
        is_present = random.random(len(space.shares)) < list(space.shares.values())
        present = list(itertools.compress(space.shares, is_present))
        parts = [part for part in present if TROUBLES[part].excludes not in present]
        units = {part: random.random(len(space.knobs[part])) for part in (PATH, *parts)}
        wanted_steps = _range(links.episode_steps).at(random.random())
        if random.random() < _steps(links, _values(space, units), wanted_steps)[1]:
            break
    moved = {part: abs(x + own.normal(0, _NEIGHBOURLY, len(x))) for part, x in units.items()}
    values = _values(space, {part: np.minimum(x, 1.999 - x) for part, x in moved.items()})
    steps, _ = _steps(links, values, wanted_steps)
    path = values[PATH]
    path["duration_s"] = rounded(max(steps * _step_s(links, values), 0.2))
    if links.version == 1:
        path["buffer_bdp"] = max(path["buffer_bdp"], _LEAST_QUEUE_MS / 2 / path["delay_ms"])
    return Link(space, values).keys | {"family": family}


def _range(ends: tuple[float, float]) -> Range:
    return Range(ends[0], ends[1], plain=ends[0])


def _space(links: Links, family: str) -> Space:
    bounds = {name: getattr(links, name) for name in ("rate_mbps", "delay_ms", "buffer_bdp")}
    if family == "site":
        bounds["rate_mbps"] = within(links.rate_mbps, _LEAST_SITE_MBPS, math.inf)
        bounds["delay_ms"] = within(links.delay_ms, 0, SITE_DELAY_MS)
    elif links.families.site:
        bounds["delay_ms"] = within(links.delay_ms, SITE_DELAY_MS, math.inf)
    path = {name: _range(ends) for name, ends in bounds.items()}
    knobs = WHOLE.knobs | {PATH: WHOLE.knobs[PATH] | path}
    highest = {("crowd", "flows"): max(links.most_flows, 2)}
    for (part, name), high in (highest | (_HIGHEST if links.version == 1 else {})).items():
        knobs[part] = knobs[part] | {name: replace(WHOLE.range(name, part), high=high)}
    shares = WHOLE.shares | {
        "loss": links.loss_chance,
        "queue": links.aqm_chance,
        "outage": links.outage_chance,
        "rtt_noise": links.noise_chance,
        "slow_host": links.late_chance,
        **dict.fromkeys(("rate_fall", "rate_rise"), links.step_chance / 2),
        **dict.fromkeys(("delay_fall", "delay_rise"), links.delay_step_chance / 2),
        "crowd": WHOLE.shares["crowd"] / 2 * (links.most_flows > 1),
        "uneven_flows": WHOLE.shares["uneven_flows"] * (links.most_flows > 1),
        # Each would need a slot of its own. Cross traffic stands in for them.
        "short_flows": 0,
    }
    if links.version == 1:
        shares = {name: shares[name] for name in shares if name not in _LEFT_OUT}
        shares["tcp"] = _TCP_SHARE
    if family == "site":
        shares = {name: share for name, share in shares.items() if not TROUBLES[name].is_of_access}
    if trouble := _OWN_TROUBLE.get(family):
        rarer = {name: share * _BESIDE for name, share in shares.items()}
        shares = rarer | {trouble: 1, "tcp": shares["tcp"]}
    return Space(knobs, shares)


def _values(space: Space, units: dict[str, Any]) -> Values:
    return {
        part: {
            name: knob.draw(unit)
            for (name, knob), unit in zip(space.knobs[part].items(), own.tolist(), strict=True)
        }
        for part, own in units.items()
    }


def _step_s(links: Links, values: Values) -> float:
    """As the default actions have it."""
    path = values[PATH]
    floor_s = min(_FLOOR_S, _FLOOR_PACKETS * _PACKET_BITS / path["rate_mbps"] / 1e6)
    return max(path["delay_ms"] / 500, _FLOOR_S if links.version == 1 else floor_s)


def _steps(links: Links, values: Values, wanted_steps: float) -> tuple[float, float]:
    """Of each flow, and the chance that such a link is kept."""
    agents = values.get("crowd", {}).get("flows", 1)
    is_shared = agents > 1 or "competitor" in values
    packets = values[PATH]["rate_mbps"] * 1e6 / _PACKET_BITS * _step_s(links, values)
    cost = packets * (1 + is_shared) + _PACKETS_A_STEP * agents
    affordable = links.episode_work * math.sqrt(agents) / cost
    least = min(_LEAST_STEPS_SHARED if is_shared else _LEAST_STEPS_ALONE, links.episode_steps[1])
    steps = max(min(wanted_steps, affordable), least)
    telling = min(packets / agents / _TELLING_PACKETS, 1)
    return steps, min(affordable / steps, 1) * telling ** _RARER[links.version]
