# @package _global_
# Ours, with mvfst-rl's five actions, every 100 ms.
defaults:
  - arm/ours
  - override /actions: mvfst_rl
train:
  total_steps: 8_400_000
