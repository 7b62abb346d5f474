# @package _global_
# The settings of policy:v0.
defaults:
  - v0
  - _self_
seeds: [0]
algorithm:
  learning_rate: 0.0015
  entropy_weight: 0.05
train:
  total_steps: 48_000_000
  validation_links: 384
  validations: 10
