"""Runs the manual's commands and code, and follows its links."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from ccpipe.traces.generate import links as generate
from ccpipe.traces.stats import rates_mbps

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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
