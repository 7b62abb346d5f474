total_steps: 3_000_000
shards: 6                    # the most workers that a run can use
links_per_shard: 24
validation_links: 192
validations: 3
collapse_weight: 5
search: {links: 8, every: 12, pool: 32, share: 0.35}
device: cpu
# The weights don't depend on these, so they may change when a run is resumed.
checkpoint_every_s: 120
timeout_s: 300               # a worker that makes no progress for this long counts as hung
max_restarts: 3
log_dir: null                # for the workers' logs; logs/ in the run's folder by default
