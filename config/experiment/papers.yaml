# @package _global_
# Published results beside ours, with no training. The rest of the report is kept small.
# A figure agrees if our mean over the seeds is within 15% of it, or for Jain's index within 0.05.
seeds: []
papers:
  - response_function
  - cubic_unequal_rtts
  - bufferbloat
  - bbr_random_loss
  - bbr_random_loss_mahimahi
  - bbr_against_cubic
  - bbr_against_many
  - bbr_unequal_rtts
  - l4s_dual_queue
  - l4s_single_queue
evaluate:
  scenarios: [published:buffer_bdp, generated:cellular_slow]
  sharing: []
  schemes: [newreno, cubic, bbr, bbr3, prague]
  fixed_windows: []
  policies: [policy]
  seeds: 3
maps:
  duration: 10
  rates_mbps: [4, 16]
  delays_ms: [10, 60]
  buffers_bdp: [0.3, 3]
  losses: [0, 0.02]
audit:
  links: 10
  effort: 0.001
  checks: [random_loss]
reference_folder: null
