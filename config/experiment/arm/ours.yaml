# @package _global_
# Our method without its measures against collapses, which mvfst-rl has no counterpart of.
defaults:
  - /experiment/v0
  - /experiment/arm/common
train:
  total_steps: 10_000_000
