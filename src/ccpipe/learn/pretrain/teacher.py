"""Records demonstrations: at each step, the choice that comes nearest to a teacher's window.

The flow is the policy's, and follows those choices. A classic teacher runs beside it on the same
events, so the observations are those that the policy will meet, whatever the teacher's habits.
"""

from collections.abc import Callable

import numpy as np

from ccpipe._base.nested import differences
from ccpipe._jit.accelerate import Array
from ccpipe.control.signals import MIN_WINDOW_PACKETS
from ccpipe.env.draw import training_seed
from ccpipe.env.episodes import Episodes
from ccpipe.errors import InputError
from ccpipe.learn.pretrain.demonstrations import Demonstrations
from ccpipe.learn.settings import Pretrain, TrainSettings
from ccpipe.network.runtime import native
from ccpipe.network.runtime.scheme import Scheme, resolve_scheme
from ccpipe.rewards.outcome import base_rtt_ms, passable_bytes_a_ms
from ccpipe.sim.loop import Agent

_MAX_PATHS = 64
_LEAST_ROWS = 400
# No run has so many shards, so no training episode has these seeds.
_SHARD = 2**20


def find_teacher(settings: TrainSettings, name: str) -> Scheme:
    if native.split(name):
        raise InputError(f"pretrain.scheme: {name} is C, which can't teach; take one of ours")
    scheme = resolve_scheme(name)
    if policy := scheme.policy:
        theirs, ours = (
            {"observation": each.observation.model_dump(), "step": each.actions.step.model_dump()}
            for each in (policy, settings)
        )
        if changes := differences(theirs, ours):
            raise InputError(
                f"pretrain.scheme: {name} observes otherwise ({changes}); "
                "train with its settings, or take another teacher"
            )
    return scheme


def record(
    settings: TrainSettings, pretrain: Pretrain, beat: Callable[[], None] = lambda: None
) -> Demonstrations:
    """The same settings always give the same demonstrations, whatever the training's seed."""
    paths = min(max(pretrain.steps // _LEAST_ROWS, 1), _MAX_PATHS)
    shape = (paths, -(-pretrain.steps // paths))
    found = Demonstrations(
        np.zeros((*shape, settings.observation.size), np.float32),
        *(np.zeros(shape, kind) for kind in (np.int64, bool, np.int64)),
    )
    teacher = _Teacher(settings, find_teacher(settings, pretrain.scheme), paths)
    episodes, random = teacher.episodes, np.random.default_rng(_SHARD)
    changes = np.array(settings.actions.changes, np.float32)
    rows = iter(range(shape[1]))

    def choose(agent: Agent) -> Array:
        row = next(rows)
        window_packets, wanted_packets = teacher.windows()
        pulled = changes[:, 1] + teacher.pull * np.sqrt(window_packets)
        results = (window_packets * changes[:, 0] + pulled).clip(MIN_WINDOW_PACKETS)
        # Of choices that give the same window, as at its floor, the gentlest is taken.
        misses = abs(np.log(results / wanted_packets.clip(MIN_WINDOW_PACKETS)))
        misses += 1e-6 * abs(window_packets * (changes[:, 0] - 1) + changes[:, 1]) / window_packets
        found.observations[:, row] = agent.observations
        found.slots[:, row] = episodes.outcomes["slot"]
        found.first[:, row] = episodes.outcomes["first"]
        found.actions[:, row] = chosen = misses.argmin(1)
        # Slips show the way back, which a flawless teacher never would.
        slips = random.random(paths) < pretrain.slip_chance
        taken = np.where(slips, random.integers(len(changes), size=paths), chosen)
        beat()
        return changes[taken]

    episodes.run(choose, shape[1], on_reached=teacher.begin)
    return found


class _Teacher:
    def __init__(self, settings: TrainSettings, scheme: Scheme, paths: int) -> None:
        self._scheme, self._begun = scheme, 0
        self.pull = backlog.pull if (backlog := settings.actions.rules.backlog) else 0.0
        beside = None if scheme.choice.name in ("policy", "oracle") else scheme.choice
        state_size = scheme.policy.state_size if scheme.policy else 0
        self.episodes = Episodes(settings, paths, teacher=beside, state_size=state_size)
        for index in range(paths):
            self.begin(index)

    def begin(self, index: int) -> None:
        self.episodes.begin(index, training_seed(0, _SHARD, self._begun))
        self._begun += 1

    def windows(self) -> tuple[Array, Array]:
        """Each deciding flow's window, and the one that the teacher wants, as columns."""
        episodes, outcomes = self.episodes, self.episodes.outcomes
        flows = np.arange(len(outcomes)), outcomes["slot"]
        controllers = episodes.simulator.world.flows["controller"][flows]
        packet_bytes = controllers["signals"]["packet_bytes"]
        held = controllers["policy"]["step"]["cwnd_gain"]
        window_packets = controllers["window"]["bytes"] / packet_bytes / held
        if policy := self._scheme.policy:
            changes = episodes.agent.decide(policy.decide)
            wanted_packets = window_packets * changes[:, 0] + changes[:, 1]
            wanted_packets += self.pull * np.sqrt(window_packets)
        elif self._scheme.choice.name == "oracle":
            bytes_a_ms = np.minimum(outcomes["coming_bytes_a_ms"], passable_bytes_a_ms(outcomes))
            share_bytes = bytes_a_ms / np.maximum(outcomes["flows"], 1) * base_rtt_ms(outcomes)
            wanted_packets = share_bytes / outcomes["packet_bytes"]
        else:
            window = controllers["teacher_window"]
            paced_bytes = window["pacing_rate"] * controllers["signals"]["rtt"]["smoothed_us"]
            limit_bytes = np.where(paced_bytes > 0, paced_bytes, np.inf)
            wanted_packets = np.minimum(window["bytes"], limit_bytes) / packet_bytes
        return window_packets[:, None], wanted_packets[:, None]
