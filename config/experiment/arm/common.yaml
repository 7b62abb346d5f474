# @package _global_
# What every arm has.
actions:
  pick: likeliest
links:
  jobs: null
  job_ids: []
  validation_jobs: null
  validation_job_ids: []
train:
  validation_links: 96
  validations: 10
