import json

import numpy as np
import pytest

from ccpipe import load_scenario
from ccpipe.env.draw import (
    draw_scenario,
    most_slots,
    puts_throughput_first,
    training_seed,
    validation_seed,
)
from ccpipe.learn.store.export import export
from ccpipe.learn.store.trained import load_trained
from ccpipe.learn.validation import run_validation
from ccpipe.network.runtime.flows import most_flows
from ccpipe.pipeline.config.compose import train_settings
from ccpipe.sim.run import simulate


@pytest.mark.parametrize("group", ["mvfst_rl", "default"])
def test_drawn_links_cover_every_family_within_the_ranges(group):
    ranges = ["links.rate_mbps=[5,10]", "links.delay_ms=[20,30]"]
    links = train_settings([f"links={group}", *ranges]).links
    drawn = [draw_scenario(links, training_seed(0, 0, number)) for number in range(400)]
    assert {scenario.family for scenario in drawn} == {
        name for name, weight in links.families if weight and name != "traces"
    }
    assert max(most_flows(scenario) for scenario in drawn) <= most_slots(links)
    for scenario in drawn:
        assert 5 <= (scenario.uplink.policer or scenario.uplink).rate_mbps <= 10
        assert 20 <= scenario.delay <= 30


def test_training_never_draws_a_validation_link():
    assert all(training_seed(n, n % 6, n) % 2 != validation_seed(n) % 2 for n in range(200))


@pytest.mark.parametrize("collapse_weight", [0, 1])
def test_validation_runs_a_link_as_simulate_runs_the_exported_file(policy_file, collapse_weight):
    settings, actor, _ = load_trained(policy_file.with_name("network.pt"))
    train = settings.train.model_copy(update={"collapse_weight": collapse_weight})
    settings = settings.model_copy(update={"train": train})
    for row in run_validation(settings, actor, range(8)):
        scenario = draw_scenario(settings.links, row["seed"])
        aim = ":throughput" * puts_throughput_first(settings.links, row["seed"])
        metrics = simulate(scenario, f"{policy_file}{aim}", row["seed"]).metrics
        assert metrics.throughput_mbps == pytest.approx(row["throughput_mbps"], rel=0.02)


def test_any_episode_of_the_table_can_be_replayed(run, ccpipe, tmp_path):
    from ccpipe.learn.store.folder import claim

    with claim(run.out, train_settings(run.arguments()[3:]), 0):
        run.in_process()
    export(run.out / "network.pt", run.out / "policy.pt")
    row = run.table("episodes.csv")[-1]
    more = ["--log", tmp_path / "log", "--scenario", tmp_path / "s.yaml", "--json"]
    status, out, _ = ccpipe("episode", run.out, row["seed"], *more)
    result = json.loads(out)
    assert status == 0 and result["capacity_mbps"] == pytest.approx(float(row["capacity_mbps"]))
    assert (tmp_path / "log").read_text().count(" + ") == result["packets"]
    assert load_scenario(tmp_path / "s.yaml").delay == float(row["delay_ms"])
    assert ccpipe("episode", run.out, row["seed"], "--scheme", "bbr")[0] == 0
    assert ccpipe("episode", run.out, 2)[0] == 2


@pytest.mark.parametrize(
    ("algorithm", "rate", "steps"), [("default", 0.01, 80_000), ("impala", 0.004, 80_000)]
)
def test_either_loss_learns(run, algorithm, rate, steps):
    size = ["train.shards=1", "train.links_per_shard=32", "algorithm.unroll_steps=20"]
    size += [f"train.total_steps={steps}", "train.checkpoint_every_s=99", "model.lstm_size=0"]
    easy = ["links.rate_mbps=[2,8]", "links.delay_ms=[10,20]", "links.episode_steps=[60,80]"]
    run.in_process(f"algorithm={algorithm}", f"algorithm.learning_rate={rate}", *size, *easy)
    rewards = [float(row["reward"]) for row in run.table("progress.csv")]
    assert np.mean(rewards[-15:]) > 0.8 * np.mean(rewards[3:10])  # both are negative
