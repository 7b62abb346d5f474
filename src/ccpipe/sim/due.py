"""What a flow was due in a step: about its max-min share of its narrowest hop."""

from ccpipe._jit.accelerate import Array, Record, compiled, record_type
from ccpipe.control.controller import POLICY
from ccpipe.network.state import BULK, RUNNING

_RECENT = 1 / 12

# The first two are totals at the flow's last decision, and the rest are moving sums.
MARK = record_type(
    capacity_bytes="f8", light_bytes="i8", recent_ms="f8", recent_due="f8", recent_served="f8"
)


@compiled
def measure(
    path: Record, flows: Array, routes: Array, total_bytes: float, mark: Record, outcome: Record
) -> None:
    """Fills the last fields of an OUTCOME whose others are filled. `mark` is a MARK, and
    `total_bytes` the link's capacity so far."""
    own, flow = routes[path.deciding], flows[path.deciding]
    hop, peers, rivals, lights, light_bytes = own.narrowest >> 1, 1, 0, 0, 0
    for slot in range(path.flow_count):
        route = routes[slot]
        if slot == path.deciding or (route.narrowest ^ own.narrowest) & 1:
            continue
        if route.is_cross or route.source.kind != BULK:
            lights += route.phase == RUNNING
            light_bytes += route.counts.served_bytes[hop]
        elif route.phase == RUNNING:
            peers += 1
            rivals += flows[slot].controller.kind != POLICY
    if outcome.first:
        mark.capacity_bytes, mark.light_bytes = own.at_start.capacity_bytes[hop], light_bytes
    # Part of a millisecond counts ahead of time, and an outage or a policer may take that back.
    capacity_bytes = max(total_bytes - mark.capacity_bytes, 0.0)
    if not outcome.is_fine:  # a tiny queue is served once a millisecond
        capacity_bytes = min(capacity_bytes, outcome.buffer_bytes * outcome.duration_ms)
    left_bytes = capacity_bytes - (light_bytes - mark.light_bytes)
    due_bytes = max(left_bytes / peers, capacity_bytes / (peers + lights))
    is_capped = flow.controller.window.bytes >= path.receive_window_bytes
    if flow.stream.unsent_bytes == 0 or is_capped:
        due_bytes = min(due_bytes, outcome.served_bytes)
    mark.capacity_bytes, mark.light_bytes = total_bytes, light_bytes
    mark.recent_ms += outcome.duration_ms - mark.recent_ms * _RECENT
    mark.recent_due += due_bytes - mark.recent_due * _RECENT
    mark.recent_served += outcome.served_bytes - mark.recent_served * _RECENT
    outcome.due_bytes, outcome.peers, outcome.bulk_rivals = due_bytes, peers, rivals
    outcome.recent_due_bytes_a_ms = mark.recent_due / mark.recent_ms
    spare_bytes = outcome.packet_bytes
    outcome.recent_share = (mark.recent_served + spare_bytes) / (mark.recent_due + spare_bytes)
