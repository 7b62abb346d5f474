# DVC owns the raw data and Snakemake the DAG, so both stages always run and decide for themselves.
# No stage lists outputs: the report holds times, so its hash would change dvc.lock at every build.
metrics:
  - results/metrics.json
stages:
  fetch:
    cmd: python -m ccpipe.workflow
    always_changed: true
  report:
    cmd: snakemake --cores all results/report.html
    always_changed: true
    deps:
      - traces
