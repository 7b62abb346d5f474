import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest


def test_simulate_prints_the_metrics_of_the_interface(ccpipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = ccpipe("simulate", "buffer_bdp", "--scheme", "CUBIC", "--json")
    result = json.loads(out)
    assert status == 0 and result["capacity_mbps"] == pytest.approx(12.032)
    assert result["p95_delay_ms"] == pytest.approx(30 + 60, abs=3)
    assert result["flows"][0]["scheme"] == "cubic" and result["jain"] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["simulate", "bufer_bdp", "--scheme", "cubic"], "buffer_bdp"),
        (["simulate", "buffer_bdp", "--scheme", "cubik"], "cubic"),
        (["simulate", "buffer_bdp", "--scheme", "fixed:0"], "fixed:40"),
        (["simulate", "buffer_bdp", "--scheme", "cubic", "--seed", "-1"], "seed"),
        (["simulate", "gone.yaml", "--scheme", "cubic"], "gone.yaml"),
        (["simulat"], "simulate"),
    ],
)
def test_a_slip_gets_one_line_and_status_2(ccpipe, arguments, words):
    status, out, error = ccpipe(*arguments)
    assert (status, out, error.count("\n")) == (2, "", 1) and words in error


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    shown = subprocess.check_output([sys.executable, "-m", "ccpipe", "--version"], text=True)
    assert shown == f"ccpipe {project['version']}\n"


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["simulate", "buffer_bdp", "--scheme", "bbr"], {"torch", "pandas", "hydra"}),
        (["--help"], {"numpy", "pydantic"}),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, absent):
    command = [sys.executable, "-X", "importtime", "-m", "ccpipe", *arguments]
    error = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in error.splitlines()}
    assert "ccpipe.cli" in imported and not imported & absent


@pytest.mark.parametrize(
    "name", ["s.yaml", "up.trace", "down.trace", "up.delay", "mine.pt", "rival.pt", "link"]
)
def test_a_log_never_replaces_an_input(ccpipe, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.yaml").write_text(
        "jobs: {a: {delay: 9, delay_trace: up.delay, uplink: {trace: up.trace}, "
        "downlink: {trace: down.trace}, flows: [{}, {scheme: rival.pt}]}}"
    )
    for other in ("up.trace", "down.trace", "up.delay", "mine.pt", "rival.pt"):
        (tmp_path / other).write_text("1\n")
    (tmp_path / "link").symlink_to("up.trace")
    before = (tmp_path / name).read_text()
    status, _, error = ccpipe("simulate", "s.yaml:a", "--scheme", "mine.pt", "--log", name)
    assert status == 2 and "is an input" in error
    assert (tmp_path / name).read_text() == before
