"""The policy under test, its variants, and how their runs are spread over the cores."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ccpipe._base import parallel
from ccpipe.control.spec import Actions, policy_choice, sees_aim
from ccpipe.network.runtime.scheme import Scheme, policy_path, resolve_scheme
from ccpipe.policy.file import Policy, read_policy
from ccpipe.policy.network import Network
from ccpipe.policy.runner import Runner

# A mechanism is switched off together with those that need it.
_NEEDED_BY = {"calm": ("drain", "probe", "app_limited", "backlog", "ceiling"), "stall": ("nudge",)}
_CERTAIN_LOGIT = 30


def spread(work: Callable[[Any], Any], tasks: Iterable[Any]) -> list[Any]:
    return parallel.spread(work, tasks, parallel.real_cores())


def aims(name: str) -> list[Scheme]:
    scheme = resolve_scheme(name)
    has_both = scheme.policy and sees_aim(scheme.policy.observation)
    return [scheme, scheme.with_throughput_first()] if has_both else [scheme]


def variants(name: str) -> Iterable[Scheme]:
    """The rules around a network that never changes the window, and then each mechanism off."""
    _, observation, actions, state_size, network = read_policy(policy_path(name))
    assert network

    def scheme(label: str, network: Network, actions: Actions) -> Scheme:
        runner = Runner(network)
        policy = Policy({}, observation, actions, state_size, runner, runner.decide)
        return Scheme(label, policy_choice(observation, actions), policy)

    weights = {key: np.zeros_like(each) for key, each in network.weights.items()}
    weights["head.bias"][actions.changes.index((1, 0))] = _CERTAIN_LOGIT
    yield scheme("the rules alone", Network(network.layers, weights), actions)
    for mechanism, settings in actions.rules:
        if settings and mechanism != "guard":
            off = dict.fromkeys((mechanism, *_NEEDED_BY.get(mechanism, ())))
            rules = actions.rules.model_copy(update=off)
            yield scheme(f"no {mechanism}", network, actions.model_copy(update={"rules": rules}))


def named(name: str, label: str) -> Scheme:
    return replace(resolve_scheme(name), name=label)
