import numpy as np
import pytest

from ccpipe.control.spec import Actions, policy_choice
from ccpipe.network.runtime.scheme import Scheme
from ccpipe.pipeline.config.compose import train_settings
from ccpipe.policy.file import Policy


@pytest.fixture(scope="session")
def always():
    """A network that always answers the same. The mechanisms in `without` are switched off."""
    settings = train_settings([])

    def make(factor, without=(), **changes):
        def decide(observations, states):
            return np.tile(np.float32([factor, 0]), (len(observations), 1)), states

        rules = settings.actions.rules.model_copy(update=dict.fromkeys(without))
        actions = Actions(**dict(settings.actions) | {"rules": rules} | changes)
        policy = Policy({}, settings.observation, actions, 0, None, decide)
        return Scheme("policy", policy_choice(settings.observation, actions), policy)

    return make
