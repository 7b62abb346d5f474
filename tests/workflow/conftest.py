"""Projects that are built by the real DAG. In them the default experiment is the tiny one."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

ROOT = Path(__file__).resolve().parents[2]
PARTS = (
    *("Snakefile", "profiles", "config", "dvc.yaml", "traces.dvc", ".gitignore"),
    *("dvc.lock", ".dvcignore", ".dvc/config", ".dvc/.gitignore", ".dvc/in-git"),
)
OWN_SCENARIOS = """\
jobs:
  <script>:
    desc: <img src=x onerror=alert(1)> costs $5$
    family: =1+1
    delay: 10
    duration: 5
    uplink: {rate_mbps: 6, queue_size_packets: 20}
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = {**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1"}
        self.environment.pop("MLFLOW_TRACKING_URI", None)

    def __truediv__(self, name):
        return self.folder / name

    def run(self, *command, status=0):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, (done.stdout + done.stderr)[-4000:]
        return done

    def build(self, *arguments):
        """How many jobs of each rule were run, or would be with --dry-run."""
        done = self.run("snakemake", "--cores", "32", "results/report.html", *arguments)
        return Counter(re.findall(r"^(?:local)?rule (\w+):$", done.stdout + done.stderr, re.M))

    def would_run(self, *arguments):
        return self.build("--dry-run", *arguments)

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new, 1))

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "A change")

    def clone(self, folder):
        self.run("git", "clone", ".", folder)
        return Project(folder)

    def add_source(self):
        """Makes it a checkout, which runs its own copy of the code."""
        shutil.copytree(ROOT / "src", self / "src", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(ROOT / "workflow", self / "workflow")
        self.environment["PYTHONPATH"] = str(self / "src")
        self.commit()

    def summary(self, folder="results"):
        return pd.read_csv(self / folder / "summary.csv")

    def mlflow(self):
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        from mlflow import MlflowClient

        return MlflowClient(f"sqlite:///{self / 'mlflow.db'}")


def _new_project(folder):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / ".dvc").mkdir(parents=True)
    for part in PARTS:
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, folder / part)
    project = Project(folder)
    shutil.copy(project / "config/experiment/tiny.yaml", project / "config/experiment/default.yaml")
    (project / "config/scenarios/own.yaml").write_text(OWN_SCENARIOS)
    project.edit("config/experiment/default.yaml", "published:buffer_bdp", "own")
    project.run("git", "init")
    project.commit()
    return project


@pytest.fixture
def fresh(tmp_path):
    """As it is cloned: no traces and no results."""
    return _new_project(tmp_path / "fresh")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Built once for all of pytest's workers. Tests only read it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "built"
    with FileLock(f"{folder}.lock"):
        if not (folder / "results/report.html").exists():
            _new_project(folder).build()
    return Project(folder)


@pytest.fixture
def project(built, tmp_path):
    """A copy of the built project, to change."""
    return Project(shutil.copytree(built.folder, tmp_path / "a project"))


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "empty").mkdir()
    return Project(tmp_path / "empty")
