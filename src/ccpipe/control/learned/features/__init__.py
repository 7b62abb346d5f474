"""The registry of observation features.

A feature is a compiled function of a STEP, in a module of this package. Its version rises
whenever its meaning changes, so that a policy is never fed numbers that it wasn't trained on.
"""

import ast
import contextlib

from ccpipe._base import plugins

# The first version of a feature that ccpipe 0.1 lacked. A user's may already have its name, and
# keeps it, so the version tells which of the two a policy was trained on.
ADDED = 1001

# Feature -> (module, version).
BUILT_IN = {
    "queue_mean": ("delay", 1),
    "queue_min": ("delay", 1),
    "queue_floor": ("delay", 1),
    "queue_recent": ("delay", 1),
    "queue_long": ("delay", 1),
    "queue_peak": ("delay", 1),
    "rtt_trend": ("delay", 1),
    "backlog": ("delay", 1),
    "since_drained": ("delay", 1),
    "base_rtt": ("delay", 1),
    "silence": ("delay", 1),
    "acked_to_sent": ("rate", 1),
    "rate_to_best": ("rate", 1),
    "rate_to_recent": ("rate", 1),
    "best_to_long_best": ("rate", 1),
    "rate_variation": ("rate", 1),
    "best_rate": ("rate", 1),
    "ack_burst": ("rate", 1),
    "loss_share": ("loss", 1),
    "loss_recent": ("loss", 1),
    "loss_long": ("loss", 1),
    "since_loss": ("loss", 1),
    "queue_at_loss": ("loss", 1),
    "window_to_loss": ("loss", 1),
    "window": ("window", 1),
    "window_use": ("window", 1),
    "window_to_bdp": ("window", 1),
    "last_change": ("window", 1),
    "recent_change": ("window", 1),
    "age": ("window", 1),
    "tempered_window": ("window", ADDED),
    "unused": ("window", ADDED),
    "aim": ("window", ADDED),
    "excess_mean": ("calm", ADDED),
    "excess_last": ("calm", ADDED),
    "excess_recent": ("calm", ADDED),
    "excess_backlog": ("calm", ADDED),
    "least_backlog": ("calm", ADDED),
    "step_spread": ("calm", ADDED),
    "calm_rtt": ("calm", ADDED),
    "calm_rise": ("calm", ADDED),
    "calm_change": ("calm", ADDED),
    "calm_variation": ("calm", ADDED),
    "drain_response": ("calm", ADDED),
    "draining": ("calm", ADDED),
    "probing": ("calm", ADDED),
    "probe_waste": ("calm", ADDED),
    "window_to_path": ("calm", ADDED),
    "since_pause": ("window", ADDED),
    "short_path": ("calm", ADDED),
    "rtt_noise": ("calm", ADDED),
    "usual_loss": ("loss", ADDED),
    "ceiling_use": ("loss", ADDED),
}


def _users() -> list[str]:
    found = []
    for name, path in plugins.files("features").items():
        # A policy that was trained on ours would be fed the user's.
        if name in BUILT_IN and BUILT_IN[name][1] < ADDED:
            plugins.warn(f"{path} is left out: ccpipe already uses the name {name}; rename it")
        else:
            plugins.warn_if_hiding("features", name, BUILT_IN)
            found.append(name)
    return found


USERS = _users()
FEATURES = list(dict.fromkeys([*BUILT_IN, *USERS]))


def version_of(name: str) -> int:
    """A user's file is run only if its version can't be read from its text."""
    if name not in USERS:
        return BUILT_IN[name][1]
    source = plugins.files("features")[name].read_bytes()
    with contextlib.suppress(SyntaxError, ValueError):
        stated = [node for node in ast.parse(source).body if "VERSION" in ast.dump(node)]
        match stated:
            case []:
                return 1
            case [ast.Assign([ast.Name("VERSION")], ast.Constant(int(version)))]:
                return version
    return getattr(plugins.load("features", name, "feature"), "VERSION", 1)
