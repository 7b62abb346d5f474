"""Users' own traces, policy files, plug-ins and variants."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_new_traces_become_scenarios_and_retrain_nothing(project):
    first = (project / "results/summary.csv").read_bytes()
    (project / "traces/bus ride.up").write_bytes(b"4\r\n\r\n8\r\n12")
    (project / "traces/bus ride.down.gz").write_bytes(gzip.compress(b"2\n4\n"))
    jobs = project.build()
    assert (jobs["train"], jobs["export"], jobs["evaluate"], jobs["baselines"]) == (0, 0, 2, 2)
    capacities = project.summary().groupby("scenario").capacity_mbps.mean()
    assert capacities["bus ride.up"] == pytest.approx(3, rel=0.01)
    assert capacities["bus ride.down.gz"] == pytest.approx(6, rel=0.01)
    assert "bus ride.down.gz" in (project / "results/report.html").read_text()
    assert set(first.splitlines()) < set(
        (project / "results/summary.csv").read_bytes().splitlines()
    )


@pytest.mark.slow
def test_a_policy_file_is_evaluated_with_no_training_beside_the_first_variant(project):
    first = project.summary()
    shutil.copy(project / "results/models/default/seed0/policy.pt", project / "mine.pt")
    settings = "seeds=[] evaluate.policies=[mine.pt] evaluate.scenarios=[own] evaluate.sharing=[]"
    jobs = project.build("--config", f"hydra={settings}")
    assert (jobs["train"], jobs["baselines"], jobs["evaluate"]) == (0, 0, 1)
    trained = first.query("scheme == 'policy' and scenario == '<script>'")
    assert list(project.summary().query("scheme == 'mine.pt'").score) == list(trained.score)
    pd.testing.assert_frame_equal(project.summary("results/reports/default"), first)
    assert project.build() == {"publish": 1}
    pd.testing.assert_frame_equal(project.summary(), first)


@pytest.mark.slow
def test_an_imported_log_stands_beside_the_simulated_runs_and_is_marked(project):
    first = project.summary()
    own = ("config/scenarios/own.yaml:<script>", "--scheme=cubic", "--log=their.log")
    project.run("ccpipe", "simulate", *own)
    entry = "{scheme: =Orca, scenario: <script>, logs: their.log, start_s: 0}"
    project.edit("config/config.yaml", "imported: []", f"imported: [{entry}]")
    jobs = project.build()
    assert (jobs["ingest"], jobs["train"], jobs["evaluate"], jobs["baselines"]) == (1, 0, 0, 0)
    [row] = project.summary().query("scheme == 'imported:=Orca'").to_dict("records")
    simulated = first.query("scheme == 'cubic' and scenario == '<script>' and seed == 0")
    assert row["imported_from"] == "their.log"
    assert row["score"] == pytest.approx(simulated.score.item(), abs=0.005)
    figures = project / "results/reports/default/figures"
    assert "imported:=Orca" not in (figures / "ranking.csv").read_text()
    assert "'=Orca (imported)" in (figures / "ranking_imported1.csv").read_text()
    assert "</i>=Orca (imported)</td>" in (project / "results/report.html").read_text()


@pytest.mark.slow
def test_an_edited_plugin_reruns_the_baselines_and_retrains_nothing(project):
    shutil.copytree(EXAMPLES / "plugins/schemes", project / "plugins/schemes")
    project.edit("config/experiment/default.yaml", "[cubic, bbr, oracle]", "null")

    def baseline_files():
        done = project.run("snakemake", "--dry-run", "--cores", "1")
        assert "rule train:" not in done.stdout
        return {word for word in done.stdout.split() if "shared/baselines/" in word}

    before = baseline_files()
    with next((project / "plugins/schemes").glob("*.py")).open("a") as file:
        file.write("CHANGED = True\n")
    assert before and not before & baseline_files()


@pytest.mark.slow
def test_a_scheme_plugin_appears_in_the_report(project):
    shutil.copytree(EXAMPLES / "plugins/schemes", project / "plugins/schemes")
    name = next((project / "plugins/schemes").glob("*.py")).stem
    project.edit("config/experiment/default.yaml", "[cubic, bbr, oracle]", "null")
    assert project.build()["train"] == 0
    assert project.summary().query("scheme == @name").utilisation.min() > 0.1
    assert f"</i>{name}</td>" in (project / "results/report.html").read_text()


@pytest.mark.slow
def test_recorded_lte_traces_become_scenarios(project, shared_data):
    names = {path.name for path in (shared_data / "traces").iterdir() if "LTE" in path.name}
    for name in names:
        shutil.copy(shared_data / "traces" / name, project / "traces")
    jobs = project.build()
    assert (jobs["train"], jobs["evaluate"]) == (0, len(names))
    assert names and names <= set(project.summary().scenario)


@pytest.mark.slow
def test_a_sweep_is_ranked_by_validation_in_the_report_and_in_mlflow(project):
    jobs = project.build("--config", "hydra=algorithm.learning_rate=1e-5,1e-2 seeds=[0,1]")
    assert (jobs["train"], jobs["baselines"]) == (4, 0)
    table = pd.read_csv(next(project.folder.glob("results/reports/*/figures/sweep.csv")))
    assert table.validation_score.is_monotonic_decreasing
    client = project.mlflow()
    runs = client.search_runs(
        [client.get_experiment_by_name("ccpipe").experiment_id],
        "params.scheme = 'policy' and tags.report != 'default'",
    )
    tracked = pd.DataFrame({**run.data.params, **run.data.metrics} for run in runs)
    assert len(tracked) == 4 and tracked["algorithm.learning_rate"].nunique() == 2
    for key in ("validation_score", "test_score"):
        means = tracked.groupby("variant")[key].mean()
        assert list(means[table.experiment]) == pytest.approx(list(table[key]))


@pytest.mark.slow
def test_pretraining_is_a_stage_whose_demonstrations_the_seeds_share(project):
    brief = "pretrain=oracle pretrain.steps=500 pretrain.updates=5 seeds=[0,1]"
    jobs = project.build("--config", f"hydra={brief}")
    assert (jobs["demonstrate"], jobs["train"], jobs["baselines"]) == (1, 2, 0)
    for progress in project.folder.glob("results/models/default-*/seed*/progress.csv"):
        assert pd.read_csv(progress).step[0] == 0
    assert not project.build("--config", f"hydra={brief}")
    shutil.copytree(EXAMPLES / "plugins/schemes", project / "plugins/schemes")
    project.add_source()
    with (project / "src/ccpipe/control/schemes/vegas.py").open("a") as file:
        file.write("CHANGED = True\n")
    jobs = project.would_run("--config", f"hydra={brief}")
    assert (jobs["demonstrate"], jobs["train"]) == (0, 0)


@pytest.mark.slow
def test_a_recipe_of_mvfst_rl_builds_a_report_that_marks_what_it_saw(project):
    small = "model.hidden_sizes=[8,8] train.total_steps=640 train.validation_links=1"
    small += " evaluate.scenarios=[published:india_to_aws_india,published:buffer_bdp]"
    small += " evaluate.sharing=[] evaluate.schemes=[cubic] evaluate.seeds=1 model.lstm_size=9"
    small += " audit.links=2 audit.checks=[] maps.duration=1 reference_folder=null"
    project.build("--config", "experiment=mvfst_rl", f"hydra={small}")
    assert "no fair test: india_to_aws_india." in (project / "results/report.html").read_text()
