"""Trains Stable-Baselines3's PPO on one scenario: python examples/train_with_sb3.py [STEPS]."""

import sys

import gymnasium
from stable_baselines3 import PPO

import ccpipe.gym  # noqa: F401 (registers the environment)


def make() -> gymnasium.Env:
    # Leave the scenario out to get a new link for each episode.
    return gymnasium.make("ccpipe/Congestion-v1", scenario="buffer_bdp")


def score(model: PPO) -> float:
    env = make()
    observation, info = env.reset(seed=1)
    while not info:
        observation, _, _, _, info = env.step(int(model.predict(observation)[0]))
    return info["score"]


model = PPO("MlpPolicy", make(), n_steps=512, batch_size=128, gamma=0.9, seed=0, device="cpu")
print(f"score before: {score(model):.3f}")
model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 30_000)
print(f"score after: {score(model):.3f}")
