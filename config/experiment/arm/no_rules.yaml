# @package _global_
# Ours, with none of the mechanisms that act beside the network. The guard's limits stay.
defaults:
  - arm/ours
actions:
  rules:
    slow_start: null
    second_look: null
    backlog: null
    ceiling: null
    back_off: null
    drain: null
    probe: null
    nudge: null
