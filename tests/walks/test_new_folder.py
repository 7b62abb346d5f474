"""What DVC does in a folder that `ccpipe init` made. A script stands in for the build."""

import json

BUILD = """#!/bin/sh
mkdir -p results .snakemake
date +%N | tee results/report.html results/summary.csv > mlflow.db
echo "{\\"score\\": $SCORE}" > results/metrics.json
"""


def test_dvc_repro_leaves_git_clean_and_committed_metrics_can_be_compared(project, shell, tmp_path):
    (tmp_path / "snakemake").write_text(BUILD)
    (tmp_path / "snakemake").chmod(0o755)
    repro = f"PATH={tmp_path}:$PATH dvc repro"
    shell(f"SCORE=1 {repro}")
    assert shell("git status --porcelain") == ""
    shell(f"git add --force results/metrics.json; git commit -m Keep; SCORE=3 {repro}")
    assert shell("git status --porcelain").split() == ["M", "results/metrics.json"]
    changes = json.loads(shell("dvc metrics diff --json"))
    assert changes["results/metrics.json"]["score"] == {"old": 1, "new": 3, "diff": 2}
