"""Many drawn episodes on one simulator, and the row that each leaves in the table of episodes."""

import itertools
import math
import statistics
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ccpipe._jit.accelerate import Array
from ccpipe.control.spec import Choice, EventRule, policy_choice
from ccpipe.env.draw import draw_scenario, families, most_slots, puts_throughput_first
from ccpipe.env.settings import EnvSettings
from ccpipe.link import schedule
from ccpipe.network.results import collect
from ccpipe.network.runtime.flows import PlannedFlow, most_flows, plan_flows
from ccpipe.network.runtime.scheme import Scheme, resolve_scheme
from ccpipe.rewards.outcome import OUTCOME
from ccpipe.rewards.share import Weights
from ccpipe.scenario.metrics import Run
from ccpipe.scenario.model import Scenario
from ccpipe.sim.decisions import MARK, measure_all
from ccpipe.sim.loop import Agent, Loop
from ccpipe.sim.probe import Prober
from ccpipe.sim.simulator import Simulator
from ccpipe.traces.trace import OPPORTUNITY_BYTES

# Delays are exact up to 64 ms, and within 1.6% above.
_EXACT_BITS = 6
_PROBE_RTTS = 8
_MIN_PROBE_MS = 400


class Episode(NamedTuple):
    seed: int
    scenario: Scenario
    flows: list[PlannedFlow]


class Episodes(Loop):
    """A path for each episode. At each decision, `outcomes` are those of the steps that have ended.

    They are the truth about each step, for rewards and the critic.
    """

    def __init__(
        self,
        settings: EnvSettings,
        paths: int,
        fixed: Scenario | None = None,
        teacher: Choice | None = None,
        state_size: int = 0,
    ) -> None:
        """With `fixed`, every episode has that scenario, and only its seed differs."""
        slots = most_flows(fixed) if fixed else most_slots(settings.links)
        self._fixed = fixed
        simulator = Simulator(paths, slots, _EXACT_BITS)
        self.agent = Agent(simulator, settings.observation, state_size)
        super().__init__(simulator, [self.agent] * slots)
        self.current: dict[int, Episode] = {}
        self._links = settings.links
        choice = policy_choice(settings.observation, settings.actions)
        events = choice.events or (None if isinstance(settings.reward, Weights) else EventRule())
        choice = replace(choice, events=events, teacher=teacher)
        self._learner = Scheme("policy", choice)
        self.jobs = {family: job for job, family in enumerate(families(settings.links))}
        self.outcomes = np.zeros(paths, OUTCOME)
        self.marks = np.zeros(simulator.world.flows.shape, MARK)
        self._prober = Prober()

    def begin(self, index: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        _, scenario, flows = self._draw(index, seed, random)
        count = (scenario.duration_ms + 1) // schedule.CHUNK_MS + 1
        chunks = list(itertools.islice(schedule.chunks(scenario, seed), count))
        self.simulator.load(index, scenario, iter(chunks), flows, random)
        self.agent.forget(index)
        probe_ms = max(round(_PROBE_RTTS * 2 * scenario.delay), _MIN_PROBE_MS)
        probe_ms = min(probe_ms, scenario.duration_ms)
        base_rtt_ms = self._prober.probe(scenario, iter(chunks), probe_ms, seed)
        delay_ms = schedule.mean_delay_ms(chunks, probe_ms)
        opportunities = schedule.narrowest_uplink(chunks, scenario.duration_ms)
        self.outcomes[index]["probe_excess_ms"] = base_rtt_ms - 2 * delay_ms
        self.outcomes[index]["mean_bytes_a_ms"] = opportunities.mean() * OPPORTUNITY_BYTES
        self.outcomes[index]["job"] = self.jobs.get(scenario.family, 0)
        self.marks[index] = 0

    def resume(self, index: int, seed: int) -> None:
        """For a path whose state has been restored."""
        episode = self._draw(index, seed, np.random.default_rng(seed))
        self.simulator.store.restore_schedule(index, schedule.chunks(episode.scenario, seed))

    def _draw(self, index: int, seed: int, random: np.random.Generator) -> Episode:
        scenario = self._fixed or draw_scenario(self._links, seed)
        is_aimed = not self._fixed and puts_throughput_first(self._links, seed)
        learner = self._learner.with_throughput_first() if is_aimed else self._learner
        flows = plan_flows(scenario, learner, resolve_scheme, random)
        self.current[index] = Episode(seed, scenario, flows)
        return self.current[index]

    def arrays(self) -> dict[str, Array]:
        """What a snapshot must hold beside the world."""
        of_agent = {"histories": self.agent.histories, "states": self.agent.states}
        return {**of_agent, "marks": self.marks, "outcomes": self.outcomes}

    def observe(self, agent: Agent) -> None:
        super().observe(agent)
        measure_all(self.simulator.world, 0, len(self.outcomes), self.marks, self.outcomes)

    def result(self, index: int) -> Run:
        return collect(self.simulator.world.networks, index, self.current[index].flows)


def unfairness(run: Run) -> float:
    """The mean of |ln(share)| over the flows under test; 0 when all have an equal share."""
    flows = [flow for flow in run.flows if not flow.reverse]
    rates = [flow.shared_mbps for flow in flows if flow.listed and flow.shared_mbps is not None]
    if len(rates) < 2 or not any(rates) or not any(flow.under_test for flow in flows):
        return 0.0
    fair_mbps = statistics.fmean(rates)
    return statistics.fmean(
        abs(math.log(max((flow.shared_mbps or 0) / fair_mbps, 0.01)))
        for flow in flows
        if flow.under_test
    )


def describe(episode: Episode, run: Run) -> dict[str, Any]:
    scenario, uplink, metrics = episode.scenario, episode.scenario.uplink, run.metrics
    return {
        "seed": episode.seed,
        "family": scenario.family,
        "duration_s": scenario.duration,
        "capacity_mbps": metrics.capacity_mbps,
        "delay_ms": scenario.delay,
        "queue_type": uplink.queue_type,
        "queue_packets": uplink.queue_size_packets,
        "random_loss_percent": 100 * uplink.loss,
        "flows": len(scenario.flows),
        "throughput_mbps": metrics.throughput_mbps,
        "utilisation": metrics.utilisation,
        "p95_delay_ms": metrics.p95_delay_ms,
        "loss_percent": 100 * metrics.loss_rate,
        "queue_drop_percent": 100 * metrics.queue_drop_rate,
        "score": metrics.score,
        "unfairness": unfairness(run),
    }
