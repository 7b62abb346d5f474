# @package _global_
# No training. Name your own files with the override evaluate.policies=[mine.pt].
seeds: []
evaluate:
  policies: [policy]
