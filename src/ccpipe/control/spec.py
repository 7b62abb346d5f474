"""What a policy sees, when it decides and what it may do. A policy file carries these."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ccpipe._base.schema import KeyProblem, Settings
from ccpipe.control.learned.features import BUILT_IN, FEATURES, version_of
from ccpipe.control.learned.migrations import migrate_actions
from ccpipe.control.learned.mvfst.sender_reward import SenderReward
from ccpipe.control.learned.rules import Rules
from ccpipe.errors import suggest

MAX_FEATURES = 256
MAX_CHOICES = 256
STATISTICS = 5
_EVENTS = "events of mvfst-rl"


def known_version(name: str) -> int | None:
    """Of anything that an observation can be made of."""
    return 1 if name == _EVENTS else version_of(name) if name in FEATURES else None


def _known_feature(name: str) -> str:
    if name not in FEATURES:
        raise ValueError(f"no feature is called {name}; {suggest(name, FEATURES)}")
    return name


def change_of(choice: str) -> tuple[float, float]:
    """The factor on the window, and the packets added to it."""
    match = re.fullmatch(r"([-+*/])(\d*\.?\d+)", "+0" if choice == "0" else choice)
    if not match or (match[1] in "*/" and float(match[2]) == 0):
        raise ValueError(f"{choice!r} is no action; write such as 0, *1.1, /2, +10 or -10")
    value = float(match[2])
    if match[1] in "+-":
        return 1.0, float(match[0])
    return (value if match[1] == "*" else 1 / value), 0.0


def _as_text(choices: object) -> object:
    if not isinstance(choices, list | tuple):
        return choices
    return [f"{item:+g}" if isinstance(item, int | float) else item for item in choices]


def _readable(choices: tuple[str, ...]) -> tuple[str, ...]:
    for choice in choices:
        change_of(choice)
    return choices


Feature = Annotated[str, AfterValidator(_known_feature)]
# As mvfst-rl writes them: 0 keeps the window; *2, /2, +10 and -10 change it, in packets.
Choices = Annotated[
    tuple[str, ...],
    Field(min_length=2, max_length=MAX_CHOICES),
    BeforeValidator(_as_text),
    AfterValidator(_readable),
]


class Features(Settings):
    per_step: tuple[Feature, ...] = Field(min_length=1, max_length=MAX_FEATURES)
    history: int = Field(ge=1, le=256)
    latest: tuple[Feature, ...] = Field(max_length=MAX_FEATURES)

    @property
    def size(self) -> int:
        return self.history * len(self.per_step) + len(self.latest)

    @property
    def versions(self) -> dict[str, int]:
        return {name: version_of(name) for name in (*self.per_step, *self.latest)}


class EventRule(Settings):
    """How `events` averages and filters."""

    newest_weight: float = Field(default=0.1, gt=0, le=1)
    rate_window_ms: float = Field(default=100, ge=1, le=100_000)
    min_rtt_window_ms: float = Field(default=10_000, ge=1, le=10**9)


class EventSummary(EventRule):
    """The observation of one of mvfst-rl's branches. A `reward` is appended to it."""

    fields: Literal["main", "mtenv"]
    history: int = Field(ge=0, le=256)
    norm_ms: float = Field(gt=0)
    norm_bytes: float = Field(gt=0)
    choices: Choices
    reward: SenderReward | None

    @property
    def dense_size(self) -> int:
        """All but the job's id, which no layer reads, and the reward."""
        width = 20 if self.fields == "main" else 7
        return STATISTICS * width + self.history * (len(self.choices) + 1)

    @property
    def size(self) -> int:
        return self.dense_size + (self.fields == "main") + bool(self.reward)

    @property
    def versions(self) -> dict[str, int]:
        return {_EVENTS: 1}


Observation = Features | EventSummary


def sees_aim(observation: Observation) -> bool:
    return observation.versions.get("aim") == BUILT_IN["aim"][1]


def observation_kind(keys: Any) -> type[Observation]:
    return EventSummary if isinstance(keys, dict) and "fields" in keys else Features


class StepRule(Settings):
    """A step lasts `rtts` times the minimum RTT, held between the floor and the ceiling.

    It goes on for as long again, and again, until it has had `min_events` ACKs or losses.
    With `floor_packets`, packets pay for each decision: the floor is only the time that so many
    take, if that is less, and a step goes on until a few have been acknowledged.
    """

    rtts: float = Field(gt=0, le=100)
    floor_ms: float = Field(ge=1, le=10_000)
    ceiling_ms: float = Field(ge=1, le=10_000)
    min_events: int = Field(default=0, ge=0, le=10**6)
    floor_packets: int = Field(default=0, ge=0, le=10**6)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.ceiling_ms < self.floor_ms:
            raise KeyProblem("ceiling_ms", f"should be at least floor_ms, {self.floor_ms:g}")
        return self


class Actions(Settings):
    step: StepRule
    choices: Choices
    # How an exported policy turns the choices' probabilities into one change.
    pick: Literal["likeliest", "mean"]
    max_window_packets: float | None = Field(default=None, ge=2)
    rules: Rules

    _migrated = model_validator(mode="before")(staticmethod(migrate_actions))

    @property
    def changes(self) -> list[tuple[float, float]]:
        return [change_of(choice) for choice in self.choices]


@dataclass(frozen=True)
class Choice:
    """A scheme of the registry, with what it has to be told."""

    name: str  # as `catalogue.key_of` gives it
    # Fields of the scheme's state, and the values that they start with.
    parameters: tuple[tuple[str, float], ...] = ()
    actions: Actions | None = None
    events: EventRule | None = None
    # A scheme that gets the same events as a policy, but whose window binds nothing.
    teacher: "Choice | None" = None
    puts_throughput_first: bool = False


def policy_choice(observation: Observation, actions: Actions) -> Choice:
    events = observation if isinstance(observation, EventSummary) else None
    return Choice("policy", actions=actions, events=events)
