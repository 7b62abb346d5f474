"""Runs the manual's commands and code, and follows its links."""

import importlib
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml

from ccpipe import load_scenario
from ccpipe.cli import COMMANDS
from ccpipe.env.space.links import read_bounds
from ccpipe.pipeline.config.compose import load_config
from ccpipe.study.papers import load_paper
from ccpipe.traces.generate import links as generate
from ccpipe.traces.stats import rates_mbps

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")])


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    tuned = 'experiment=tiny hydra="train.start_from=policy links.families.traces=3 '
    found = [re.sub(r'experiment=fine_tune \\\s+hydra="', tuned, block) for block in found]
    return [re.sub("quick|fine_tune", "tiny", block) for block in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{file}#{anchor}"


def test_every_page_that_the_code_names_exists():
    # The papers cite pages of other projects.
    command = ["git", "grep", "-Ioh", r"docs/[a-z-]*\.md", "--", ":!config/scenarios/papers"]
    named = set(subprocess.check_output(command, cwd=ROOT, text=True).split())
    assert named and [page for page in named if not (ROOT / page).is_file()] == []


def typed(program):
    """The arguments of each line, in any block of the manual, that runs it."""
    text = "".join(page.read_text() for page in PAGES)
    shown = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL))
    lines = re.findall(rf"^(?:\$ )?(?:sudo )?{program}\b(.*)", shown, re.MULTILINE)
    return [shlex.split(line.replace("SEED", "1"), comments=True) for line in lines]


def test_every_command_takes_its_options(ccpipe, monkeypatch):
    for module in COMMANDS.values():
        monkeypatch.setattr(importlib.import_module(f"ccpipe.cli.{module}"), "run", lambda _: 0)
    assert len(typed("ccpipe")) > 40
    for arguments in typed("ccpipe"):
        assert ccpipe(*arguments)[0] == 0, arguments


def test_every_report_has_settings_that_load():
    assert len(typed("make report")) > 3
    for overrides in typed("make report"):
        assert load_config(overrides).points


def readme_session(number):
    """Its last command, and the output that it shows."""
    session = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return session[number].rpartition("$ ")[2].split("\n", 1)


def test_the_readmes_first_result_is_what_the_command_prints(ccpipe):
    command, shown = readme_session(0)
    assert set(shown.splitlines()) < set(ccpipe(*command.split()[1:])[1].splitlines())


@pytest.mark.slow
def test_the_readmes_audit_finds_what_it_shows_and_that_can_be_explained(shell, tmp_path):
    command, shown = readme_session(1)
    script = blocks("audit.md", "console")[0].replace("$ ", "")
    assert script.startswith(command)
    assert " ".join(shown.split()) in " ".join(shell(script, tmp_path).split())
    assert (tmp_path / "why/index.html").is_file()


def test_the_python_examples_run(capsys):
    api, gym = blocks("extending.md", "python")[:2]
    with pd.option_context("display.max_columns", None):  # or the terminal's width would matter
        exec(api, {})
    assert "throughput_mbps" in capsys.readouterr().out
    exec(gym, names := {})
    assert names["observations"].shape == (16, len(names["observation"]))


def test_the_example_scenario_runs(ccpipe, tmp_path):
    (tmp_path / "bus.yaml").write_text(blocks("scenarios.md", "yaml")[0])
    result = json.loads(ccpipe("simulate", tmp_path / "bus.yaml", "--scheme=bbr", "--json")[1])
    assert [flow["scheme"] for flow in result["flows"]] == ["bbr", "cubic"]


def test_the_other_files_load(tmp_path):
    _, path, flows = map(load_scenario, map(yaml.safe_load, blocks("scenarios.md", "yaml")))
    assert path.uplink.queue_type == "codel" and len(flows.flows) == 16
    grid, *_, paper = blocks("compare.md", "yaml")
    assert len(load_scenario(yaml.safe_load(grid)).points) == 25
    (tmp_path / "paper.yaml").write_text(paper)
    assert load_paper(tmp_path / "paper.yaml").published.figures == {"bbr": (43, 19)}
    (tmp_path / "bounds.yaml").write_text(blocks("audit.md", "yaml")[0])
    assert set(read_bounds(tmp_path / "bounds.yaml").shares) == {"loss", "wifi", "competitor"}


@pytest.mark.slow
def test_the_scheme_in_python_fills_a_link(shell, tmp_path):
    halver, with_state = blocks("own-scheme.md", "python")
    (tmp_path / "plugins/schemes").mkdir(parents=True)
    (tmp_path / "plugins/schemes/halver.py").write_text(halver)
    hooks = halver.replace("pass", "best_rate(state, signals)")
    (tmp_path / "plugins/schemes/mine.py").write_text(f"{hooks}{with_state}STATE['cut_us'] = float")
    for scheme in ("halver", "mine:bold"):
        run = json.loads(shell(f"ccpipe simulate buffer_bdp --scheme {scheme} --json", tmp_path))
        assert run["utilisation"] > 0.9 and 0 < run["queue_drop_rate"] < 0.01


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_scheme_in_c_is_audited_and_its_finding_explained(shell, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert "collapse: delay_rise" in shell(blocks("own-scheme.md", "sh")[0], tmp_path)
    assert (tmp_path / "why/index.html").is_file()


@pytest.mark.slow
def test_the_tutorial_ends_with_an_archive_of_its_sweep(shell, tmp_path):
    output = shell("".join(blocks("tutorial.md", "sh")), tmp_path)
    assert "weights_sha256" in output and (tmp_path / "paper.tar.gz").is_file()
    assert "reward.delay_weight=0.8" in (tmp_path / "study/results/report.html").read_text()


@pytest.fixture
def commands(tmp_path):
    """Those of own-network.md, to be run in a folder with the iperf3 file of a 3 Mbps link."""
    rates = rates_mbps(generate.cellular(3, 300, 1), 100)
    intervals = [{"sum": {"seconds": 0.1, "bytes": round(rate * 12_500)}} for rate in rates]
    (tmp_path / "home.json").write_text(json.dumps({"start": {}, "intervals": intervals}))
    return blocks("own-network.md", "sh")


def test_the_walk_plans_its_build_from_traces_that_went_through_the_users_remote(
    shell, commands, tmp_path
):
    """All of the page but the plot and the jobs themselves, which the next test runs."""
    script = "".join(commands[:3] + commands[5:]).replace("snakemake", "snakemake --dry-run")
    output = shell(re.sub(r".*traces plot.*", "", script), tmp_path)
    assert "rule train" in output and "home_test" in output and "ccpipe: warning" not in output
    mine, theirs = (
        {path.name: path.read_bytes() for path in (tmp_path / folder / "traces").iterdir()}
        for folder in ("mylink", "elsewhere")
    )
    assert mine == theirs and {"home.model.json", "home_test.trace.gz"} < set(mine)
    committed = shell("git show --name-only --format=", tmp_path / "elsewhere")
    assert committed.split() == [".dvc/config", "traces.dvc"]


@pytest.mark.slow
def test_the_walk_gives_a_policy_trained_for_the_link_and_the_same_one_elsewhere(
    shell, commands, tmp_path, read_rows
):
    assert "weights_sha256" in shell("".join(commands), tmp_path)
    results = tmp_path / "mylink" / "results"
    [episodes] = map(read_rows, results.glob("models/*/seed0/episodes.csv"))
    own = [float(row["capacity_mbps"]) for row in episodes if row["family"] == "traces"]
    assert len(own) > len(episodes) / 2 and sum(own) / len(own) == pytest.approx(3, rel=0.5)
    rows = read_rows(results / "summary.csv")
    tested = {row["scheme"] for row in rows if row["scenario"] == "home_test.trace.gz"}
    assert {"policy", "cubic"} <= tested
    assert "home_test.trace.gz" in (results / "report.html").read_text()
    assert read_rows(tmp_path / "elsewhere" / "results" / "summary.csv") == rows
