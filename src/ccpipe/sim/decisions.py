"""The exchange with a policy: observations and outcomes out, and changes to the window in.

Each entry point works on the deciding flow of every DECIDING path from `first` up to `last`. Its
arrays have a row for each path.
"""

from typing import NamedTuple

from ccpipe._jit.accelerate import Array, Record, compiled, entry_point, record_type
from ccpipe.control.learned.observation import observe
from ccpipe.link.schedule import CHUNK_MS
from ccpipe.network.phases import counted_us, offered_bytes, one_way_us
from ccpipe.sim import due
from ccpipe.sim.lifecycle import count_rivals
from ccpipe.sim.state import DECIDING, READY, World
from ccpipe.traces.trace import OPPORTUNITY_BYTES

# How things stood at a flow's last decision.
MARK = record_type(
    time_us="i8",
    fair_bytes="f8",
    served_bytes="i8",
    served_packets="i8",
    queue_sum_us="i8",
    queue_drops="i8",
    due=due.MARK,
)

_LOOKAHEAD_STEPS = 3


class Sight(NamedTuple):
    """What a policy's flows have seen."""

    layout: Array
    observations: Array  # [paths, size], of each path's deciding flow
    histories: Array  # [paths, slots, size]: each flow's observation, from one step to the next
    states: Array  # [paths, slots, size], of a recurrent network


@entry_point
def observe_all(world: World, first: int, last: int, sight: Sight) -> None:
    for index in range(first, last):
        path = world.paths[index]
        if path.status == DECIDING:
            values = sight.histories[index, path.deciding]
            observe(world.flows[index, path.deciding].controller, path.now_us, sight.layout, values)
            for place in range(len(values)):
                sight.observations[index, place] = values[place]


@entry_point
def act_all(world: World, first: int, last: int, changes: Array) -> None:
    """Each change takes effect after its path's decision delay, or at the next step if sooner."""
    for index in range(first, last):
        path = world.paths[index]
        if path.status == DECIDING:
            flow = world.flows[index, path.deciding]
            flow.factor = changes[index, 0]
            flow.added_packets = changes[index, 1]
            flow.act_us = path.now_us + path.decision_delay_us
            path.status = READY


@entry_point
def measure_all(world: World, first: int, last: int, marks: Array, outcomes: Array) -> None:
    """Fills `rewards.outcome.OUTCOME`s, but for the job and the probe. `marks` are MARKs."""
    networks = world.networks
    for index in range(first, last):
        path, outcome = world.paths[index], outcomes[index]
        if path.status == DECIDING:
            net, flows, routes = networks.nets[index], world.flows[index], networks.routes[index]
            route, directions = routes[path.deciding], networks.directions[index]
            direction, mark = directions[route.narrowest], marks[index, path.deciding]
            _measure_flow(path, flows, routes, outcome)
            fair_bytes, capacity_bytes = offered_bytes(net, direction, path.now_us)
            _measure_step(route, mark, counted_us(net, path.now_us), fair_bytes, outcome)
            schedule = networks.schedule[index, route.narrowest >> 1, route.narrowest & 1]
            cursor = net.cursor - (net.next_tick_ms - 1 - path.now_us // 1000)
            _measure_link(direction, schedule[min(cursor, CHUNK_MS - 1) :], outcome)
            outcome.delay_ms = one_way_us(directions, route) / 1000
            due.measure(path, flows, routes, capacity_bytes, mark.due, outcome)


@compiled
def _measure_flow(path: Record, flows: Array, routes: Array, outcome: Record) -> None:
    controller = flows[path.deciding].controller
    outcome.slot = path.deciding
    outcome.first = controller.policy.step.number == 1
    outcome.packet_bytes = controller.signals.packet_bytes + path.transport.link_overhead_bytes
    outcome.window_bytes = controller.window.bytes
    outcome.seen = controller.policy.events.seen
    outcome.puts_throughput_first = controller.policy.step.puts_throughput_first
    outcome.overruled = controller.policy.overruled
    outcome.has_messages = flows[path.deciding].stream.has_messages
    outcome.rivals = count_rivals(path, flows, routes)


@compiled
def _measure_step(
    route: Record, mark: Record, time_us: int, fair_bytes: float, outcome: Record
) -> None:
    counts = route.counts
    served_bytes = counts.served_bytes[route.narrowest >> 1]
    if outcome.first:
        mark.time_us, mark.fair_bytes = route.at_start.time_us, route.at_start.fair_bytes
    outcome.duration_ms = max((time_us - mark.time_us) / 1000, 1.0)
    outcome.fair_bytes = max(fair_bytes - mark.fair_bytes, 0.0)
    outcome.served_bytes = served_bytes - mark.served_bytes
    served_packets = counts.served_packets - mark.served_packets
    outcome.queue_ms = (counts.queue_sum_us - mark.queue_sum_us) / 1000 / max(served_packets, 1)
    outcome.dropped_bytes = (counts.queue_drops - mark.queue_drops) * outcome.packet_bytes
    mark.time_us, mark.fair_bytes, mark.served_bytes = time_us, fair_bytes, served_bytes
    mark.served_packets, mark.queue_sum_us = counts.served_packets, counts.queue_sum_us
    mark.queue_drops = counts.queue_drops


@compiled
def _measure_link(direction: Record, coming: Array, outcome: Record) -> None:
    link = direction.link
    outcome.flows = direction.running
    outcome.queued_bytes = link.queue.bytes
    outcome.buffer_bytes = min(
        link.queue.limit_bytes, float(link.queue.limit_packets) * outcome.packet_bytes
    )
    outcome.policer_bytes_a_ms = link.policer.bytes_per_us * 1000
    outcome.managed = link.is_managed
    outcome.loss = link.loss.share
    outcome.is_fine = link.is_fine
    length_ms = min(_LOOKAHEAD_STEPS * int(outcome.duration_ms), len(coming))
    opportunities = 0.0
    for ms in range(length_ms):
        opportunities += coming[ms]
    outcome.coming_bytes_a_ms = opportunities * OPPORTUNITY_BYTES / length_ms
