"""The settings of the environment: what a learner sees, does and earns, and on which links."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ccpipe._base.schema import KeyProblem, Settings
from ccpipe.control.spec import Actions, EventSummary, Observation, observation_kind, sees_aim
from ccpipe.env.jobs import Job, load_jobs
from ccpipe.rewards import reward_settings


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 < bounds[0] <= bounds[1] <= 10_000:
        raise ValueError("should be [low, high], with 0 < low <= high <= 10000")
    return bounds


Range = Annotated[tuple[float, float], AfterValidator(_ordered)]
Chance = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
JobIds = tuple[Annotated[int, Field(ge=0)], ...]


def within(bounds: tuple[float, float], low: float, high: float) -> tuple[float, float]:
    """From `low` to `high`, as far as `bounds` allow."""
    return min(max(low, bounds[0]), bounds[1]), min(max(high, bounds[0]), bounds[1])


class Families(Settings):
    steady: Weight
    poisson: Weight
    cellular: Weight
    satellite: Weight
    policed: Weight
    aggregated: Weight
    sharing: Weight
    beside_cubic: Weight
    traces: Weight
    wide: Weight = 0
    crowd: Weight = 0
    rival: Weight = 0
    site: Weight = 0

    @property
    def has_wide(self) -> bool:
        return bool(self.wide or self.crowd or self.rival or self.site)


class Links(Settings):
    rate_mbps: Range
    delay_ms: Range
    buffer_bdp: Range
    episode_steps: Range
    families: Families
    loss_chance: Chance
    aqm_chance: Chance
    step_chance: Chance
    outage_chance: Chance
    delay_step_chance: Chance
    noise_chance: Chance
    late_chance: Chance
    throughput_chance: Chance = 0
    # Of how seeds become links. A stored run keeps its own, so that its episodes can be run again.
    version: Literal[1, 2] = 1
    # Of the families wide, crowd and rival: the policy's flows, and an episode's cost in packets.
    most_flows: int = Field(default=24, ge=1, le=48)
    episode_work: float = Field(default=250_000, gt=0)
    training_traces: tuple[str, ...] = ()
    validation_traces: tuple[str, ...] = ()
    # A set or file of scenarios, in place of all the above. Ids count its jobs from 0.
    jobs: str | None = None
    job_ids: JobIds = ()
    validation_jobs: str | None = None
    validation_job_ids: JobIds = ()

    @model_validator(mode="after")
    def _something_to_draw(self) -> Self:
        if not any(w for name, w in self.families if name != "traces" or self.training_traces):
            raise KeyProblem("families", "all have weight 0; give one a weight")
        if self.rate_mbps[0] < 0.05 or self.delay_ms[1] > 2000:
            key = "rate_mbps" if self.rate_mbps[0] < 0.05 else "delay_ms"
            raise KeyProblem(key, "is out of range; train at 0.05 Mbps or more, and up to 2000 ms")
        for key in ("job", "validation_job"):
            if getattr(self, f"{key}_ids") and not getattr(self, f"{key}s"):
                raise KeyProblem(f"{key}_ids", f"needs a set or file in {key}s; name one")
        return self

    def find_jobs(self, validating: bool = False) -> tuple[Job, ...]:
        if validating and self.validation_jobs:
            return load_jobs(self.validation_jobs, self.validation_job_ids)
        return load_jobs(self.jobs, self.job_ids)

    def all_jobs(self) -> list[Job]:
        return [*self.find_jobs(), *(self.find_jobs(True) if self.validation_jobs else ())]


class EnvSettings(Settings):
    observation: Observation
    actions: Actions
    reward: SerializeAsAny[Settings]
    links: Links

    @field_validator("observation", mode="before")
    @classmethod
    def _of_its_kind(cls, keys: Any) -> Any:
        return keys if isinstance(keys, Settings) else observation_kind(keys).model_validate(keys)

    @model_validator(mode="before")
    @classmethod
    def _observable_reward(cls, keys: Any) -> Any:
        observation = keys.get("observation") if isinstance(keys, dict) else None
        reward = observation.get("reward") if isinstance(observation, dict) else None
        if isinstance(reward, dict) and reward.get("name") not in ("linear", "log_ratio"):
            raise KeyProblem(
                "observation.reward",
                f"a sender can't work out {reward.get('name')}; set this to null, "
                "or take the reward linear or log_ratio",
            )
        return keys

    @field_validator("reward", mode="before")
    @classmethod
    def _registered(cls, reward: Any) -> Any:
        return reward_settings(reward) if isinstance(reward, dict) else reward

    @field_validator("links")
    @classmethod
    def _aims_that_it_sees(cls, links: Links, info: ValidationInfo) -> Links:
        has_both = "observation" in info.data and sees_aim(info.data["observation"])
        return links if has_both else links.model_copy(update={"throughput_chance": 0})

    @model_validator(mode="after")
    def _same_choices(self) -> Self:
        observation = self.observation
        if isinstance(observation, EventSummary) and observation.choices != self.actions.choices:
            raise KeyProblem("observation.choices", "should be ${actions.choices}")
        return self
