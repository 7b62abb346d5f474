import re
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import ccpipe
import ccpipe.gym
from ccpipe._base.locations import project_template

NAME = "ccpipe/Congestion-v1"
KEEP = 4  # the choice that leaves the window as it is
# With no slow start, and a reward that is the utilisation less 1.
BARE = ["~actions.rules", "reward=share"]
SHORT = {"delay": 24, "duration": 2, "uplink": {"rate_mbps": 12}}


def play(env, seed):
    env.reset(seed=seed)
    steps = []
    while not (steps and (steps[-1][2] or steps[-1][3])):
        steps.append(env.step(KEEP))
    return steps


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scenario", [None, "buffer_bdp"])
def test_it_passes_gymnasiums_checker(scenario):
    env = gymnasium.make(NAME, scenario=scenario).unwrapped
    assert env.observation_space.shape == (63,) and env.action_space.n == 9
    assert env.observation_space == ccpipe.gym.CongestionEnv().observation_space
    check_env(env)


def test_an_agent_that_keeps_its_window_is_a_fixed_window():
    steps = play(gymnasium.make(NAME, scenario=SHORT, overrides=BARE), 0)
    _, reward, terminated, truncated, info = steps[-1]
    fixed = ccpipe.simulate(SHORT, "fixed:10").iloc[0]
    assert (terminated, truncated) == (False, True) and len(steps) == pytest.approx(39, abs=1)
    assert info["utilisation"] == pytest.approx(fixed.utilisation, rel=0.03)
    assert reward == pytest.approx(fixed.utilisation - 1, abs=0.05)


def test_a_flow_with_a_size_terminates():
    scenario = ccpipe.load_scenario(SHORT, flows=[{"size_bytes": 50_000}, {"scheme": "cubic"}])
    steps = play(gymnasium.make(NAME, scenario=scenario), 0)
    assert len(steps) < 10 and (steps[-1][2] or steps[-1][3])


def test_a_scenario_with_two_agents_is_refused():
    with pytest.raises(ccpipe.InputError, match="one flow"):
        gymnasium.make(NAME, scenario="newcomers_12mbps")


def test_the_vector_environment_resets_on_the_step_after_an_end():
    scenario = ccpipe.load_scenario(SHORT)
    single = play(gymnasium.make(NAME, scenario=scenario), 5)
    envs = gymnasium.make_vec(NAME, num_envs=3, scenario=scenario)
    assert isinstance(envs, ccpipe.gym.CongestionVectorEnv)
    envs.reset(seed=5)
    for observation, reward, _, truncated, _ in single:
        step = envs.step(np.full(3, KEEP))
        assert np.array_equal(step[0][0], observation)
        assert (step[1][0], step[3][0]) == (reward, truncated)
    assert step[4]["score"][0] == single[-1][4]["score"]
    observations, rewards, _, truncations, _ = envs.step(np.full(3, KEEP))
    assert observations in envs.observation_space and (rewards[0], truncations[0]) == (0, False)


@pytest.mark.slow
def test_the_stable_baselines_example_learns_and_goes_on_to_an_audit_and_to_c(tmp_path):
    example = project_template() / "examples/train_with_sb3.py"
    output = subprocess.check_output([sys.executable, example, "10000"], text=True, cwd=tmp_path)
    before, after = map(float, re.findall(r"score \w+: (-?\d+\.\d+)", output))
    assert after > before + 0.3
    assert (tmp_path / "sb3/audit/index.html").exists() and (tmp_path / "sb3/ccpipe.h").exists()
    imported = ccpipe.simulate("buffer_bdp", str(tmp_path / "sb3/policy.pt")).score[0]
    assert imported > after - 0.2
