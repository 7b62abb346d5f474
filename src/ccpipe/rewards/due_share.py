"""Take what is due, with little queueing and few drops, and never starve."""

from typing import Literal

import numpy as np
from pydantic import Field

from ccpipe.rewards.outcome import Floats, Outcomes, base_rtt_ms, usual_bytes_a_ms
from ccpipe.rewards.share import MAX_WEIGHT, Weights

_MAX_STARVATION = 4
_MOST_DELAYED = 9
_LEAST_SCALE_BYTES = 1200


class DueShare(Weights):
    name: Literal["due_share"]
    # In place of `delay_weight`, for a flow that puts throughput first.
    throughput_delay_weight: float = Field(ge=0)
    # Of `delay_weight`, for a sender of messages, which wait in its own buffer if not in the queue.
    message_delay_share: float = Field(default=1, ge=0)
    # A flow's queue delays its own kind too. At 1, its cost grows as the root of their number.
    crowd_delay_share: float = Field(default=0, ge=0)
    # A share under `starved_share` costs by its logarithm. By bytes alone, a flow that has sunk to
    # a twentieth would gain next to nothing by growing a tenth.
    starvation_weight: float = Field(ge=0)
    starved_share: float = Field(gt=0, le=1)
    # In its place for a flow with no peer, which may leave capacity unused to keep delay low.
    starved_share_alone: float = Field(gt=0, le=1)
    # A network that could lean on the guard for free would learn to ask for cuts all the time.
    override_weight: float = Field(default=0, ge=0)

    def __call__(self, outcomes: Outcomes) -> Floats:
        """0 at best."""
        due_bytes, recent = outcomes["due_bytes"], outcomes["recent_due_bytes_a_ms"]
        usual_bytes = np.sqrt(usual_bytes_a_ms(outcomes) * recent) * outcomes["duration_ms"]
        most_bytes = np.maximum(due_bytes, outcomes["served_bytes"]) / MAX_WEIGHT
        scale_bytes = np.maximum(np.maximum(usual_bytes, most_bytes), _LEAST_SCALE_BYTES)
        surplus = (outcomes["served_bytes"] - due_bytes) / scale_bytes
        is_greedy = (surplus > 0) & (outcomes["peers"] > 1)
        use = np.where(is_greedy, -self.greed_weight * surplus, surplus)
        least = np.where(outcomes["peers"] > 1, self.starved_share, self.starved_share_alone)
        starvation = np.log(least / np.maximum(outcomes["recent_share"], 1e-6))
        use -= self.starvation_weight * starvation.clip(0, _MAX_STARVATION)
        weight = np.where(outcomes["has_messages"], self.message_delay_share, 1) * self.delay_weight
        weight = np.where(outcomes["puts_throughput_first"], self.throughput_delay_weight, weight)
        weight = np.where(outcomes["bulk_rivals"] > 0, self.rival_delay_weight, weight)
        own_kind = (outcomes["peers"] - outcomes["bulk_rivals"]).clip(1, _MOST_DELAYED)
        weight = weight * (1 + self.crowd_delay_share * (np.sqrt(own_kind) - 1))
        base_delay_ms = np.minimum(base_rtt_ms(outcomes) / 2, 2 * outcomes["delay_ms"] + 1)
        delay = np.log1p(outcomes["queue_ms"] / np.maximum(base_delay_ms, 1))
        drops = np.log1p(outcomes["dropped_bytes"] / scale_bytes)
        return (
            use
            - weight * delay
            - self.drop_weight * drops
            - self.override_weight * outcomes["overruled"]
        )
