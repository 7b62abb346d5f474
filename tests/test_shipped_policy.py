"""Wide margins, and no rivals: benchmarks/policy.py has the figures."""

import pytest

import ccpipe
from ccpipe.network.runtime.scheme import SHIPPED_POLICY
from ccpipe.pipeline.config.compose import load_config
from ccpipe.pipeline.provenance.training import training_hash
from ccpipe.policy.file import load_policy


def test_it_is_small_and_its_record_is_the_full_experiment():
    metadata, full = load_policy(SHIPPED_POLICY).metadata, load_config(["experiment=full"])
    assert SHIPPED_POLICY.stat().st_size < 1_000_000
    settings = full.points[0].settings
    assert load_policy(SHIPPED_POLICY).actions == settings.actions
    assert metadata["settings"] == settings.identity()
    assert (metadata["seed"],) == full.build.seeds


@pytest.mark.slow
def test_it_was_trained_by_todays_code():
    todays = training_hash(load_config(["experiment=full"]).points[0].settings)
    stored = load_policy(SHIPPED_POLICY).metadata["training_hash"]
    assert stored == todays, "rebuild it, as docs/policy.md says"


@pytest.mark.parametrize(("rate_mbps", "loss"), [(3, 0), (50, 0), (50, 0.02)])
def test_it_fills_a_link_without_filling_its_deep_queue(link, rate_mbps, loss):
    scenario = link(rate_mbps, duration=15, loss=loss, queue_size_bdp=8)
    run = ccpipe.simulate(scenario, "policy").iloc[0]
    assert run.utilisation > 0.7 and run.p95_queue_ms < 100 and run.queue_drop_rate < 0.01


def test_its_flows_share_a_link(link):
    flows = [{"start": start} for start in (0, 5, 10)]
    scenario = link(24, duration=40, queue_size_bdp=1, flows=flows)
    assert ccpipe.simulate(scenario, "policy").jain[0] > 0.8


def test_it_comes_back_after_an_outage(link):
    scenario = link(24, duration=16, queue_size_bdp=1, outages=[{"start": 5, "stop": 7}])
    assert ccpipe.time_series(scenario, "policy").query("time_s > 12").throughput_mbps.mean() > 15
