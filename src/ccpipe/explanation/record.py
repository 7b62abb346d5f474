"""Runs a scenario, and notes how things stand for one flow at each of its decisions.

A flow with no decisions, of a classic scheme or a very short one, is noted at even intervals.
"""

import dataclasses
import functools
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ccpipe._jit.accelerate import Array, Record
from ccpipe.control import native
from ccpipe.control.controller import state_of
from ccpipe.control.native import events
from ccpipe.errors import InputError
from ccpipe.link import schedule
from ccpipe.network.runtime.flows import plan_flows
from ccpipe.network.runtime.scheme import Scheme, resolve_scheme
from ccpipe.network.state import NEVER_US, RUNNING
from ccpipe.scenario.metrics import Run
from ccpipe.scenario.model import Scenario
from ccpipe.sim.loop import Agent, Loop, as_deployed
from ccpipe.sim.notes import Notes, note, noting
from ccpipe.sim.run import result
from ccpipe.sim.series import Series
from ccpipe.sim.simulator import Simulator
from ccpipe.sim.state import REACHED, READY

MAX_DECISIONS = 200_000
# After each so many, their pace tells whether the run would pass that.
_PACE_DECISIONS = 2000
_MIN_INTERVAL_MS, _MAX_INTERVALS = 10, 20_000
_LONGEST_ARRAY_SHOWN = 16


class Recording(NamedTuple):
    """`run.series` and each array of `columns` have a value for each noted moment."""

    run: Run
    columns: dict[str, Array]
    # Of a policy, a row for each decision: its input, and its recurrent state before it.
    observations: Array = None
    states: Array = None


class Recorder:
    """Its run is the same as `simulate`'s."""

    def __init__(self, scenario: Scenario, scheme: Scheme, seed: int, slot: int) -> None:
        random = np.random.default_rng(seed)
        flows = plan_flows(scenario, scheme, functools.cache(resolve_scheme), random)
        simulator = Simulator(1, len(flows), exact_bits=8 if len(flows) > 128 else 12)
        simulator.load(0, scenario, schedule.chunks(scenario, seed), flows, random)
        policies = [flow.scheme.policy if flow.scheme else None for flow in flows]
        agents = {p: Agent(simulator, p.observation, p.state_size) for p in set(policies) if p}
        self._deciders = {agent: policy.decide for policy, agent in agents.items()}
        self._loop = Loop(simulator, [agents[policy] if policy else None for policy in policies])
        self._scenario, self._simulator, self._flows, self._slot = scenario, simulator, flows, slot
        world, own = simulator.world, slice(slot, slot + 1)
        self._path, self._flow = world.paths[0], world.flows[0, slot]
        self._views = _views(world.flows[0, own]["controller"], world.networks.routes[0, own])
        self._row = np.dtype([(key, view.dtype) for key, view in self._views.items()])
        rows, policy = MAX_DECISIONS + _PACE_DECISIONS, policies[slot]
        sizes = (policy.observation.size, policy.state_size, 2) if policy else (0, 0, 2)
        self._series = Series(flows, len(scenario.uplinks), rows, slot)
        self._notes = notes = Notes(
            self._series.samples,
            tuple(view.view(np.uint8) for view in self._views.values()),
            np.zeros((rows, self._row.itemsize), np.uint8),
            np.zeros(rows),
            *(np.zeros((rows, size), np.float32) for size in sizes),
        )
        self._go_on: Callable[[int], None] = functools.partial(self._loop.run, self._choose)
        for policy, agent in agents.items():
            if policy.runner and len(agents) == 1:
                chooser = noting(as_deployed(policy.runner), world, agent.sight, notes)
                self._go_on = functools.partial(self._loop.run_compiled, agent, chooser)

    def check_length(self) -> None:
        """Runs only far enough to refuse too many decisions."""
        self._run_until(self._scenario.duration_ms, most_batches=len(self._scenario.flows))

    def by_decision(self) -> Recording | None:
        """None if the flow takes no decision."""
        self._run_until(self._scenario.duration_ms)
        if not (count := len(self._series)):
            return None
        observations, states, changes = (each[:count] for each in self._notes[-3:])
        noted, (factor, added) = self._noted(), changes.astype(float).T
        columns = _columns(noted, self._flow)
        has_acted = self._flow["act_us"] == NEVER_US
        last = self._views["log_change"][0] if has_acted else math.nan
        calm_us = noted["calm_rtt_us"]
        windows = columns["window_packets"] / noted["cwnd_gain"]
        pull = self._flow["controller"]["policy"]["rules"]["backlog"]["pull"] * np.sqrt(windows)
        columns |= {
            "base_rtt_ms": np.where(calm_us > 0, calm_us / 1000, noted["base_rtt_us"] / 1000),
            "wanted_factor": factor + (added + pull) / windows,
            "held": noted["cwnd_gain"],
            "probe_won": np.maximum(noted["probe_won"], 1),
            "slow_start": noted["slow_start"] > 0,
            # What is noted at a decision is the change of the one before.
            "factor": np.exp(np.append(noted["log_change"][1:], last)),
        }
        return Recording(self._result(), columns, observations, states)

    def by_interval(self) -> Recording:
        end_ms, scheme = self._scenario.duration_ms, self._flows[self._slot].scheme
        assert scheme
        interval_ms = max(schedule.nominal_rtt_ms(self._scenario) / 2, _MIN_INTERVAL_MS)
        step_ms = math.ceil(max(interval_ms, end_ms / _MAX_INTERVALS))
        states = []
        for until_ms in [*range(step_ms, end_ms, step_ms), end_ms]:
            self._run_until(until_ms)
            note(self._simulator.world, self._notes)
            states.append((state := self._state(scheme.choice.name)).tobytes())
        columns = _columns(self._noted(), self._flow)
        if not scheme.policy:
            columns |= _flattened(np.frombuffer(b"".join(states), state.dtype), "state")
        return Recording(self._result(), columns)

    def _state(self, key: str) -> Record:
        if key == native.KEY:
            return events.shown(self._flow["native"])
        return state_of(self._flow["controller"], key)

    def _run_until(self, until_ms: int, most_batches: int = sys.maxsize) -> None:
        self._path["until_ms"], self._path["status"] = until_ms, READY
        for _ in range(most_batches):
            self._go_on(_PACE_DECISIONS)
            if self._path["status"] == REACHED:
                return
            if len(self._series) >= _PACE_DECISIONS:
                self._check_pace()

    def _choose(self, agent: Agent) -> Array:
        """For several policies, or one that is code."""
        if self._path["deciding"] != self._slot:
            return agent.decide(self._deciders[agent])
        notes, row = self._notes, len(self._series)
        notes.observations[row], notes.states[row] = (
            agent.observations[0],
            agent.states[0, self._slot],
        )
        note(self._simulator.world, notes)
        notes.changes[row] = changes = agent.decide(self._deciders[agent])
        return changes

    def _noted(self) -> dict[str, Array]:
        rows = self._notes.values[: len(self._series)].view(self._row)[:, 0]
        noted = {key: rows[key].astype(float) for key in self._views}
        return noted | {"one_way_us": self._notes.one_way_us[: len(rows)]}

    def _check_pace(self) -> None:
        flow, end_s = self._flows[self._slot], self._scenario.duration
        now_us = max(int(self._simulator.world.paths[0]["now_us"]), flow.start_us + 1)
        done = (now_us - flow.start_us) / (min(flow.stop_s or end_s, end_s) * 1e6 - flow.start_us)
        done = max(done, self._views["delivered_bytes"][0] / (flow.size_bytes or math.inf))
        if (expected := len(self._series) / min(done, 1)) > MAX_DECISIONS:
            raise InputError(
                f"duration: {end_s:g} s gives about {round(expected, -3):,.0f} decisions, and "
                f"explain takes {MAX_DECISIONS:,}; shorten it"
            )

    def _result(self) -> Run:
        run = result(self._simulator, self._flows)
        return dataclasses.replace(run, series=self._series.arrays(self._simulator.world))


def _views(controller: Array, route: Array) -> dict[str, Array]:
    signals, window, step = (
        controller["signals"],
        controller["window"],
        controller["policy"]["step"],
    )
    return {
        "phase": route["phase"],
        **{key: route["counts"][key] for key in ("queue_drops", "delivered_bytes")},
        **{key: signals["rtt"][key] for key in ("adjusted_us", "smoothed_us", "min_us")},
        **{key: signals[key] for key in ("in_flight_bytes", "sent_bytes", "total_lost_bytes")},
        **{key: step[key] for key in ("base_rtt_us", "cwnd_gain", "log_change")},
        "window_bytes": window["bytes"],
        "slow_start": window["slow_start"],
        "us_per_byte": controller["pacer"]["us_per_byte"],
        "calm_rtt_us": step["calm"]["rtt_us"],
        "probe_won": step["probe"]["won"],
    }


def _columns(noted: dict[str, Array], flow: Record) -> dict[str, Array]:
    """Those that every scheme has."""
    packet_bytes = flow["controller"]["signals"]["packet_bytes"]
    levels = {
        "rtt_ms": noted["adjusted_us"] / 1000,
        "smoothed_rtt_ms": noted["smoothed_us"] / 1000,
        "base_rtt_ms": noted["min_us"] / 1000,
        "window_packets": noted["window_bytes"] / packet_bytes,
        "in_flight_packets": noted["in_flight_bytes"] / packet_bytes,
        "pacing_mbps": 8 / np.where(noted["us_per_byte"], noted["us_per_byte"], np.nan),
    }
    totals = {
        "sent_packets": noted["sent_bytes"] / packet_bytes,
        "lost_packets": noted["total_lost_bytes"] / packet_bytes,
        "dropped_packets": noted["queue_drops"],
    }
    return {
        "propagation_rtt_ms": 2 * noted["one_way_us"] / 1000,
        **{key: np.where(noted["phase"] == RUNNING, each, np.nan) for key, each in levels.items()},
        **{key: np.diff(each, prepend=0).round() for key, each in totals.items()},
    }


def _flattened(values: Array, name: str) -> dict[str, Array]:
    """A column for each number of these records."""
    parts: list[tuple[Any, Array]]
    if values.ndim > 1:
        parts = list(enumerate(values.swapaxes(0, 1)[:_LONGEST_ARRAY_SHOWN]))
    elif values.dtype.names:
        parts = [(field, values[field]) for field in values.dtype.names]
    else:
        return {name: values.astype(float)}
    return {k: v for key, part in parts for k, v in _flattened(part, f"{name}.{key}").items()}
