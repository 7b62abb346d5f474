# @package _global_
# Ours, with IMPALA's loss.
defaults:
  - arm/ours
  - override /algorithm: impala
algorithm:
  unroll_steps: 40
train:
  total_steps: 12_000_000
