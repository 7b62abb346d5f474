# @package _global_
# Makes the shipped policy.
seeds: [0]
algorithm:
  learning_rate: 0.0015
  entropy_weight: 0.04
  final_entropy_weight: 0.006
  epochs: 3
train:
  total_steps: 50_000_000
  links_per_shard: 32
  validation_links: 600
  validations: 6
  last_share: 0.5
