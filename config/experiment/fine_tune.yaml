# @package _global_
# Goes on from the shipped policy, for a tenth of the default's steps. The report is that of `quick`.
defaults:
  - quick
  - _self_
algorithm:
  learning_rate: 0.001
  entropy_weight: 0.01
reward:
  delay_weight: 1            # as the score weighs it
links:
  throughput_chance: 0.1
  families:
    traces: 30
train:
  start_from: policy
  total_steps: 300_000
  links_per_shard: 8         # so few steps need small rollouts, to make enough updates
  validation_links: 48
  search: null
