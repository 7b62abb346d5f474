# @package _global_
# Compares methods on the same links and seeds. Ours and its variants have the default's steps.
# The time to target_score is checked only at each tenth of a run, and seeds can differ twofold.
sweep:
  - >-
    experiment=arm/ours,arm/pretrained,arm/mvfst_rl,arm/mvfst_rl_mtenv,
    arm/no_ratios,arm/no_fine_steps,arm/no_share_reward,arm/no_clipping,arm/no_search,arm/no_rules
evaluate:
  sharing: []
