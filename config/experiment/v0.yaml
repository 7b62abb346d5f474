# @package _global_
# The method of version 0.1: narrow links, the first rules, and no search.
defaults:
  - override /observation: v0
  - override /actions: v0
  - override /reward: v0
  - override /model: v0
  - override /algorithm: v0
  - override /links: v0
  - override /train: v0
