# @package _global_
# Goes on from the shipped policy, for a tenth of the default's steps. The report is that of `quick`.
defaults:
  - quick
  - _self_
algorithm:
  learning_rate: 0.0005
  entropy_weight: 0.01
links:
  families:
    traces: 3
train:
  start_from: policy
  total_steps: 300_000
