"""The settings of the mechanisms around the network. A mechanism that is null is switched off.

None has a default, so a stored policy never changes with ccpipe. config/actions/default.yaml
explains each, and has the values for new policies.
"""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ccpipe._base.schema import KeyProblem, Settings

# The upper bounds keep the fixed-point C well within its range.
Share = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Gain = Annotated[float, Field(ge=1, le=1000)]
Amount = Annotated[float, Field(ge=0, le=10**6)]
Steps = Annotated[int, Field(ge=0, le=10**6)]
Microseconds = Annotated[int, Field(ge=0, le=10**8)]


class Guard(Settings):
    max_gain: Gain
    free_packets: Amount
    max_bdps: Amount
    min_bdp_rtt_us: Microseconds
    max_calm_rise: Gain
    silence_rtts: Amount
    silence_us: Microseconds


class HeavyLoss(Settings):
    share: Share
    packets: Amount
    quiet_steps: Amount | None


class LastingLoss(Settings):
    share: Share
    packets: Amount


class Ceiling(Settings):
    share: Annotated[float, Field(ge=0, le=0.1)]
    margin: Annotated[float, Field(ge=0, le=4)]
    steps: Gain


class Backlog(Settings):
    packets: Annotated[float, Field(ge=0, le=100)]
    pull: Annotated[float, Field(ge=0, le=100)]
    pause_rtts: Annotated[float, Field(ge=0, le=100)]


class BackOff(Settings):
    beta: Annotated[float, Field(ge=0.01, le=0.99)]


class FirstWindow(Settings):
    max_packets: Annotated[float, Field(ge=2, le=10**6)]


class SlowStart(Settings):
    exit_rtts: Gain
    exit_slack_us: Microseconds


class SecondLook(Settings):
    smoothed_share: Share


class Calm(Settings):
    rtts: Gain
    slack_us: Microseconds
    first_rtts: Gain
    first_slack_us: Microseconds


class Drain(Settings):
    min_period_us: Annotated[Microseconds, Field(ge=1000)]
    min_period_steps: Annotated[Steps, Field(le=1000)]
    cwnd_gain: Fraction
    min_cwnd_gain: Fraction
    steps: Steps
    high_steps: Steps
    high_rtts: Gain
    cut_share: Share
    cut_response: Amount


class Probe(Settings):
    empty_noises: Amount
    empty_steps: Steps
    max_log_change: Amount
    max_loss: Share
    first_gain: Gain
    later_gain: Gain
    max_waste: Amount
    min_rest_steps: Steps
    max_rest_steps: Steps


class FutileCuts(Settings):
    noises: Amount
    foreign_rtts: Gain
    foreign_response: Amount


class AppLimited(Settings):
    harmless_rtts: Gain


class Stall(Settings):
    patience_rtts: Gain
    patience_slack_us: Microseconds
    pacing_rtts: Gain
    gap_rtts: Amount


class Nudge(Settings):
    backoff: Gain


# What each mechanism reads of another.
_NEEDS = {
    **dict.fromkeys(("drain", "probe", "futile_cuts", "app_limited", "ceiling", "backlog"), "calm"),
    **dict.fromkeys(("nudge", "second_look"), "stall"),
}


class Rules(Settings):
    guard: Guard
    heavy_loss: HeavyLoss | None = None
    lasting_loss: LastingLoss | None = None
    ceiling: Ceiling | None = None
    backlog: Backlog | None = None
    back_off: BackOff | None = None
    first_window: FirstWindow | None = None
    slow_start: SlowStart | None = None
    second_look: SecondLook | None = None
    calm: Calm | None = None
    drain: Drain | None = None
    probe: Probe | None = None
    futile_cuts: FutileCuts | None = None
    app_limited: AppLimited | None = None
    stall: Stall | None = None
    nudge: Nudge | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        for name, needed in _NEEDS.items():
            if getattr(self, name) and not getattr(self, needed):
                raise KeyProblem(name, f"needs {needed}; set both to null, or neither")
        return self
