# @package _global_
# Makes the shipped policy. Of seeds 0 to 2, this one does best on development links.
# Twice as many steps made a bolder policy, which failed no less often.
seeds: [0]
train:
  total_steps: 4_000_000
  validations: 1
