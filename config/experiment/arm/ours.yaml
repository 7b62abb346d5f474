# @package _global_
# Our method without its measures against collapses, which mvfst-rl has no counterpart of.
defaults:
  - v0
  - arm/common
train:
  total_steps: 10_000_000
