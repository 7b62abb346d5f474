"""A learned policy, as a scheme. `control.learned` is its controller."""

from ccpipe.control.learned.handlers import (
    STATE,
    configure,
    on_ack,
    on_ecn,
    on_loss,
    on_sent,
    on_spurious_loss,
    start,
)

__all__ = [
    "STATE",
    "configure",
    "on_ack",
    "on_ecn",
    "on_loss",
    "on_sent",
    "on_spurious_loss",
    "start",
]

ALWAYS_PACED = True
