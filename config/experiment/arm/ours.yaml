# @package _global_
# The default method. Every other arm starts from this file.
actions:
  pick: likeliest
links:
  jobs: null
  job_ids: []
  validation_jobs: null
  validation_job_ids: []
train:
  total_steps: 10_000_000
  validation_links: 96
  validations: 10
