# The settings of a build. docs/pipeline.md says how to override them.
defaults:
  - observation: default
  - actions: default
  - reward: default
  - model: default
  - algorithm: default
  - links: default
  - train: default
  - pretrain: none
  - _self_
  - experiment: default

# A policy is trained for each seed.
seeds: [0, 1, 2]

# Overrides with several values, such as "algorithm.learning_rate=1e-4,3e-4". Every combination
# is trained.
sweep: []
# A sweep's table gives the steps and seconds to reach this validation score.
target_score: -2.2

# Whether a policy file that is code may run, as with --trust-code.
trust_code: false

traces:
  # Files, folders or patterns in traces/ that training may use. They are split by file into
  # training, validation and test.
  training: []
  # The link around a trace that no scenario names.
  scenario:
    delay: 20
    uplink: {queue_size_packets: 200}
    downlink: {rate_mbps: 12}

evaluate:
  # Sets in config/scenarios/ or paths of scenario files. SET:NAME picks one scenario.
  scenarios: [published, generated]
  # Scenarios of several flows, which are reported apart and stay out of the ranking. So does any
  # other whose tested flows have a rival, pause, or all end by size, unless no other is left.
  sharing: [sharing]
  # null stands for every scheme that ccpipe knows, plug-ins included.
  schemes: null
  fixed_windows: [10, 100, 1000]
  # Policy files to evaluate as they are. `policy` is the shipped one.
  policies: []
  # Runs of each scheme on each scenario.
  seeds: 5

# The links on which the report maps the policy against the best classic scheme.
maps:
  duration: 20
  rates_mbps: [1, 4, 16, 64, 200]
  delays_ms: [5, 10, 25, 60, 150]
  buffers_bdp: [0.1, 0.3, 1, 3, 8]
  losses: [0, 0.001, 0.005, 0.02, 0.05]

# The policies and the rivals share one sample and the checklist. The best policy is searched.
audit:
  links: 200
  seed: 0
  # Of the search, as `ccpipe audit --effort` counts it.
  effort: 0.25
  # null stands for the whole checklist.
  checks: null

# Scenarios to run on real QUIC too, in real time, for the report's "simulated against real".
emulate: []
# Scenarios to run on the kernel's own CUBIC and BBR too, which also checks the simulator.
linux: []

# Published results to set beside ours: names in config/scenarios/papers/, or paths of such files.
papers: []

# Logs of mm-link and measurements of Linux to hold the simulator against, if the folder exists.
reference_folder: ../shared/data

# How results are shown. A change here only redraws: see docs/compare.md.
report:
  # The schemes to show, in order, by their names in summary.csv. null stands for all.
  schemes: null
  # What to call them, such as {policy: Ours, "copa:delay": Copa}.
  names: {}
  # The schemes beside the policy in time series. null stands for each scenario's best two.
  rivals: null
  # The scenario of the figure of convergence. null stands for the first in which flows join.
  convergence: null
  # Of a figure: one_column (3.3 inches), two_columns (7) or a number of inches.
  width: two_columns
  # The figures that have another width.
  widths: {tradeoff: one_column}

# The link on which each scheme meets each other, for the matrix of harm.
harm:
  rate_mbps: 12
  delay_ms: 20
  buffer_bdp: 2
  # Seconds. null stands for maps.duration.
  duration: null

# Logs of other people's schemes, from mm-link or Pantheon, such as
# [{scheme: orca, scenario: buffer_bdp, logs: "logs/orca/*.log"}].
imported: []
