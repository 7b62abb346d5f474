# @package _global_
# Compares methods on the same links and seeds. Each arm's steps fill 10 minutes of one core of an AMD
# EPYC. They are steps and not seconds, so that the weights repeat.
sweep:
  - >-
    experiment=arm/ours,arm/pretrained,arm/mvfst_rl,arm/mvfst_rl_mtenv,
    arm/no_ratios,arm/no_fine_steps,arm/no_share_reward,arm/no_clipping
evaluate:
  sharing: []
