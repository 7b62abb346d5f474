# Ranges are drawn log-uniformly. All families but wide, crowd and rival keep to a part of them.
version: 2                   # of the audit's space. 1 is the narrower part that release 0.2 drew from
rate_mbps: [0.1, 2000]
delay_ms: [0.025, 400]       # one way. Under 1 is left to the family site, if that has a weight
buffer_bdp: [0.08, 32]
episode_steps: [80, 1000]
episode_work: 200_000        # in packets. An episode that would cost more is shorter, and rarer
most_flows: 24               # of the policy, on one link
families:                    # relative shares of the episodes
  wide: 0.38
  crowd: 0.12
  rival: 0.2
  site: 0.07
  cellular: 0.13
  poisson: 0.02
  satellite: 0.03
  policed: 0.03
  aggregated: 0.02
  steady: 0
  sharing: 0.05
  beside_cubic: 0
  traces: 1                  # only when your traces are added to training
loss_chance: 0.22
aqm_chance: 0.25
step_chance: 0.15
outage_chance: 0.1
delay_step_chance: 0.15
noise_chance: 0.08
late_chance: 0.08
throughput_chance: 0.3       # that the policy's flows put throughput first
