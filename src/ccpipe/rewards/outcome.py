"""The truth about one step of one flow. Only rewards and the critic may read it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccpipe._jit.accelerate import record_type
from ccpipe.control.learned.mvfst.events import SEEN

OUTCOME = record_type(
    slot="i4",
    first="?",  # the flow's first step
    duration_ms="f4",
    served_bytes="f4",
    fair_bytes="f4",  # the capacity, over the flows that were running
    dropped_bytes="f4",  # by the queue or the policer
    queue_ms="f4",  # the mean over the flow's packets that left the link
    seen=SEEN,  # what the sender measured; zeros under the `share` reward, which needs none of it
    overruled="f4",  # how far the guard moved the answer that began it, as a logarithm
    # As the step ends:
    window_bytes="f4",
    queued_bytes="f4",
    flows="f4",
    rivals="f4",  # running flows that are not the policy's
    delay_ms="f4",
    coming_bytes_a_ms="f4",
    # Of the whole episode:
    job="i4",  # its place among the training's jobs, or else among the families of links
    packet_bytes="f4",
    buffer_bytes="f4",
    policer_bytes_a_ms="f4",  # 0 with no policer
    managed="?",  # by CoDel or PIE
    loss="f4",
    mean_bytes_a_ms="f4",
    probe_excess_ms="f4",  # the probed base RTT, less twice the propagation delay
    puts_throughput_first="?",
    has_messages="?",
    # The capacity that flows with little to send have left, over the `peers`. A flow that sent all
    # that it had, or that its receiver allowed, was due only what it got.
    due_bytes="f4",
    peers="f4",  # the flow, and the running ones that always have data
    bulk_rivals="f4",  # those of them that are not the policy's
    recent_due_bytes_a_ms="f4",
    recent_share="f4",  # of what was due
    is_fine="?",  # the link sends at any time, and not only on whole milliseconds
)

Outcomes = NDArray[Any]
Floats = NDArray[np.float32]


def base_rtt_ms(outcomes: Outcomes) -> Floats:
    """What the probe measured, moved by any later change in the propagation delay."""
    return np.maximum(2 * outcomes["delay_ms"] + outcomes["probe_excess_ms"], 1)


def passable_bytes_a_ms(outcomes: Outcomes) -> Floats:
    """A policer caps the rate, and so does a tiny queue that is served once a millisecond."""
    policer = outcomes["policer_bytes_a_ms"]
    by_queue = np.where(outcomes["is_fine"], np.inf, outcomes["buffer_bytes"])
    return np.minimum(by_queue, np.where(policer > 0, policer, np.inf))


def usual_bytes_a_ms(outcomes: Outcomes) -> Floats:
    """The flow's fair share of the episode's mean capacity."""
    usable = np.minimum(outcomes["mean_bytes_a_ms"], passable_bytes_a_ms(outcomes))
    return np.maximum(usable / np.maximum(outcomes["flows"], 1), 1)
