# Ranges are drawn log-uniformly. All families but wide, crowd and rival keep to a part of them.
rate_mbps: [0.1, 2000]
delay_ms: [1, 400]           # one way
buffer_bdp: [0.08, 32]
episode_steps: [80, 1000]
episode_work: 200_000        # in packets. An episode that would cost more is shorter, and rarer
most_flows: 24               # of the policy, on one link
families:                    # relative shares of the episodes
  wide: 0.36
  crowd: 0.05
  rival: 0.24
  cellular: 0.17
  poisson: 0.04
  satellite: 0.03
  policed: 0.04
  aggregated: 0.03
  steady: 0
  sharing: 0.06
  beside_cubic: 0
  traces: 1                  # only when your traces are added to training
loss_chance: 0.35
aqm_chance: 0.2
step_chance: 0.15
outage_chance: 0.1
delay_step_chance: 0.15
noise_chance: 0.08
late_chance: 0.08
throughput_chance: 0.3       # that the policy's flows put throughput first
