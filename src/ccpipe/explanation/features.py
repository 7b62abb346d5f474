"""The names and meanings of an observation's values, and how much each feature moved a decision."""

from collections.abc import Callable

import numpy as np

from ccpipe._jit.accelerate import Array
from ccpipe.control.spec import STATISTICS, Features, Observation

# Each order is also taken in reverse. A long run takes fewer, and then leaves decisions out.
_MAX_ORDERS, _ORDERS_A_RUN = 4, 8000
_DECISIONS_AT_ONCE = 256
_STATISTICS = ("sum", "mean", "std", "min", "max")
_EVENT_FIELDS = {
    "main": (
        *("min_rtt", "standing_rtt", "latest_rtt", "smoothed_rtt", "rtt_variance", "delay"),
        *("window", "in_flight", "writable", "sent", "received", "retransmitted", "pto_count"),
        *("new_ptos", "new_retransmissions", "new_timeout_retransmissions", "acked", "throughput"),
        *("lost", "persistent_congestion"),
    ),
    "mtenv": (
        *("min_rtt", "averaged_rtt", "delay", "ack_delay", "window_share", "window_rate"),
        "throughput",
    ),
}

# For a reader of the page. `control.learned.features` has their exact definitions.
MEANINGS = {
    "queue_mean": "how far the mean RTT is above the base RTT",
    "queue_min": "how far the step's least RTT is above the base RTT",
    "queue_floor": "how far even the least RTT of late is above the base RTT",
    "queue_recent": "how far the RTT has lately been above the base RTT",
    "queue_long": "how far the RTT has long been above the base RTT",
    "queue_peak": "the highest that the RTT has lately been above the base RTT",
    "rtt_trend": "whether the RTT is rising",
    "backlog": "how many of its packets seem to be queued, going by the base RTT",
    "since_drained": "how long since the RTT was last down at the base RTT",
    "base_rtt": "the RTT that it takes for the empty path's",
    "silence": "how long since the last ACK",
    "excess_mean": "how far the mean RTT is above the base RTT",
    "excess_last": "how far the latest RTT is above the base RTT",
    "excess_recent": "how far the RTT has lately been above the base RTT",
    "excess_backlog": "how many of its packets seem to be queued, going by the base RTT",
    "least_backlog": "how many of its packets seem to be queued, going by the least RTT ever",
    "step_spread": "how much the RTT varies within a step",
    "calm_rtt": "the RTT that it takes for the empty path's",
    "calm_rise": "how far the base RTT is above the least that it has been",
    "calm_change": "what its last drain did to the base RTT",
    "probing": "whether it is trying a larger window",
    "probe_waste": "how much of its last try of a larger window went into delay and loss",
    "calm_variation": "how much the base RTT changes from drain to drain",
    "drain_response": "how far the RTT falls when it drains its own queue",
    "draining": "whether it is draining its own queue, to measure the base RTT",
    "window_to_path": "the window, against what the path holds at the best rate of late",
    "tempered_window": "the size of the window",
    "unused": "how often it has lately had too little to send",
    "since_pause": "how lately it had nothing to send",
    "short_path": "whether its RTT is that of a path inside a site",
    "rtt_noise": "how much the RTT goes up and down by chance",
    "usual_loss": "the loss that it takes for random",
    "ceiling_use": "the window's rate, against the ceiling that losses have set",
    "aim": "whether it puts throughput first",
    "acked_to_sent": "packets acknowledged, against packets sent",
    "rate_to_best": "the delivery rate, against the best of late",
    "rate_to_recent": "the delivery rate, against its recent mean",
    "best_to_long_best": "the best rate of late, against the best of a longer time",
    "rate_variation": "how much the delivery rate varies",
    "best_rate": "the best delivery rate of late",
    "ack_burst": "how much of a step's data one ACK covers",
    "loss_share": "the share of the step's packets that were lost",
    "loss_recent": "the share of packets lost of late",
    "loss_long": "the share of packets lost over a longer time",
    "since_loss": "how long since the last loss",
    "queue_at_loss": "how far the RTT was above the base RTT at the last loss",
    "window_to_loss": "the window, against what it was at the last loss",
    "window": "the size of the window",
    "window_use": "how much of the window is in flight",
    "window_to_bdp": "how much larger the window is than a path with the base RTT would need",
    "last_change": "its last change to the window",
    "recent_change": "its recent changes to the window",
    "age": "how many steps it has taken",
}


def value_names(observation: Observation) -> list[str]:
    """In the observation's order. A name is its feature's, with any detail after a dot."""
    if isinstance(observation, Features):
        ages = ["", *(f".{age}" for age in range(1, observation.history))]
        past = [name + age for age in ages for name in observation.per_step]
        return past + [name + ".latest" * (name in past) for name in observation.latest]
    assert len(_STATISTICS) == STATISTICS
    names = [
        f"{field}.{each}" for each in _STATISTICS for field in _EVENT_FIELDS[observation.fields]
    ]
    names += [f"history.{number}" for number in range(observation.dense_size - len(names))]
    return names + ["job"] * (observation.fields == "main") + ["reward"] * bool(observation.reward)


def effects(
    answer: Callable[[Array, Array], Array], observations: Array, baseline: Array, names: list[str]
) -> dict[str, Array]:
    """Each feature's part in how a decision's answer differs from the one for `baseline`.

    These are Shapley values, estimated from a few orders of changing the features one by one from
    the baseline's values to the decision's. They add up to the whole difference. `answer` is given
    observations, and for each the number of the decision that it is made from. A decision that is
    left out has NaN.
    """
    features, owners = np.unique([name.partition(".")[0] for name in names], return_inverse=True)
    random, count = np.random.default_rng(0), len(features)
    picked = random.permutation(len(observations))[:_ORDERS_A_RUN]
    orders = min(_ORDERS_A_RUN // len(picked), _MAX_ORDERS)
    parts = np.full((len(observations), count), np.nan)
    parts[picked] = 0
    for rows in np.array_split(picked, len(picked) // _DECISIONS_AT_ONCE + 1):
        for _ in range(orders):
            turns = random.permuted(np.tile(np.arange(count), (len(rows), 1)), axis=1)
            for turn in (turns, count - 1 - turns):
                is_changed = turn[:, None, owners] < np.arange(count + 1)[:, None]
                mixed = np.where(is_changed, observations[rows, None], baseline)
                answers = answer(mixed.reshape(-1, len(names)), rows.repeat(count + 1))
                steps = np.diff(answers.reshape(len(rows), count + 1), axis=1)
                parts[rows] += np.take_along_axis(steps, turn, axis=1) / (2 * orders)
    return dict(zip(features.tolist(), parts.T, strict=True))
