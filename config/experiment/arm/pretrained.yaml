# @package _global_
# Ours, cloned from oracle first.
defaults:
  - arm/ours
  - override /pretrain: oracle
train:
  total_steps: 9_700_000
