# @package _global_
# Ours, cloned from oracle first.
defaults:
  - arm/ours
  - override /pretrain: oracle
train:
  total_steps: 2_900_000
