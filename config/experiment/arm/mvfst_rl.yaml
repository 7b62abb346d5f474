# @package _global_
# The method of mvfst-rl's main branch, on our links.
defaults:
  - mvfst_rl
  - arm/common
train:
  total_steps: 200_000
