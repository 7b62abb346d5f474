import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from playwright.sync_api import sync_playwright

import ccpipe as api
from ccpipe.control.spec import change_of
from ccpipe.explanation.features import effects
from ccpipe.explanation.story import tell
from ccpipe.explanation.table import explain
from ccpipe.network.runtime.scheme import scheme_file
from ccpipe.sim.run import simulate

RISING = {"delay": 20, "duration": 12, "delay_steps": [{"at": 3, "delay": 40}]}


@pytest.mark.parametrize("scheme", ["policy", "bbr3"])
def test_the_run_is_the_one_that_simulate_makes(link, scheme):
    scenario = link(duration=3, loss=0.01, flows=[{}, {"scheme": "cubic"}, {"start": 1}])
    explanation = explain(scenario, scheme, seed=3)
    assert explanation.run == simulate(scenario, scheme, 3)
    first, _, last = (flow.metrics.throughput_mbps for flow in explanation.run.flows)
    assert explanation.flow == (0 if first < last else 2)


def test_a_policys_probabilities_give_its_change_and_the_change_its_next_window(link):
    table = api.explain(link(duration=4), "policy")
    probabilities = table.filter(regex=r"^p\.")
    log_factors = np.log([change_of(name[2:])[0] for name in probabilities])
    asked = table.wanted_factor - 0.15 / np.sqrt(table.window_packets / table.held)  # less the pull
    assert np.exp(probabilities @ log_factors).values == pytest.approx(asked, 1e-4)
    windows = (table.window_packets / table.held)[later := ~table.slow_start].to_numpy()
    assert windows[1:] == pytest.approx((windows * table.factor[later])[:-1])
    assert table.slow_start[0] and table.held.min() < 0.9 and later.mean() > 0.8
    pushes = table.filter(like="effect.").sum(axis="columns") - np.log(asked)
    assert pushes.std() < 1e-4  # all that is left is the baseline's own answer


def test_the_guard_is_marked_where_it_overrides(link):
    table = api.explain(link(duration=6, loss=0.4), "policy")
    guarded, free = (
        table[table.guarded],
        table[~(table.guarded | table.slow_start)].dropna(subset="factor"),
    )
    assert len(guarded) and (abs(guarded.factor - guarded.wanted_factor) > 1e-6).all()
    assert free.factor.values == pytest.approx(free.wanted_factor * free.probe_won, 1e-4)


def test_effects_are_shapley_values():
    def answer(rows, _):
        return 2 * rows[:, 0] + rows[:, 1] + rows[:, 2] * rows[:, 3]

    found = effects(answer, np.array([[1.0, 5, 2, 3, 9]]), np.zeros(5), ["a", "a.1", *"bcd"])
    assert {name: value.item() for name, value in found.items()} == {"a": 7, "b": 3, "c": 3, "d": 0}


def test_a_long_runs_effects_are_those_of_a_sample():
    values = np.arange(9000.0)[:, None]
    found = effects(lambda rows, _: 2 * rows[:, 0], values, np.zeros(1), ["a"])["a"]
    known = ~np.isnan(found)
    assert known.sum() == 8000 and found[known] == pytest.approx(2 * values[known, 0])


def test_a_rival_policy_is_noted_as_one_of_the_same_file_is(link, tmp_path):
    shutil.copy(scheme_file("policy"), tmp_path / "copy.pt")
    same, other = (
        api.explain(link(duration=2, flows=[{}, {"scheme": rival}]), "policy", flow=0)
        for rival in (None, str(tmp_path / "copy.pt"))
    )
    pd.testing.assert_frame_equal(same, other)


def test_a_classic_scheme_shows_its_state(link):
    table = api.explain(link(duration=4, queue_size_packets=500), "bbr")
    assert {1.25, 0.75, 1} <= set(table["state.pacing_gain"])
    assert table["state.min_rtt_us"].iloc[-1] == pytest.approx(42_000, rel=0.05)
    assert set(table.propagation_rtt_ms) == {40}


def test_the_story_tells_a_longer_path_from_a_queue(link):
    fooled = tell(explain(link(**RISING | {"duration": 20}), "vegas"))
    assert fooled.stretch_s[0] > 3 and "rises from 20 to 40 ms" in fooled.points[0]
    assert "look to it like a queue" in fooled.points[1]
    bloated = tell(explain(link(duration=5), "fixed:300"))
    assert "has a queue of" in bloated.headline and "like a queue" not in str(bloated.points)
    assert tell(explain(link(duration=5), "fixed:55")).stretch_s is None


def test_a_flood_is_told_of_though_the_link_is_full_and_the_queue_short(link):
    explanation = explain(link(duration=4, queue_size_packets=10), "fixed:300")
    share = explanation.run.metrics.queue_drop_rate
    assert share > 0.5
    assert f"{share:.0%} of its packets are dropped" in tell(explanation).headline


def test_trouble_in_many_short_stretches_is_told_of(link):
    steps = [{"at": at / 2, "factor": 1 + 9 * (at % 2)} for at in range(40)]
    story = tell(explain(link(2, duration=20, rate_steps=steps), "fixed:9"))
    assert "to the end, fixed, 9 packets gets only" in story.headline


def test_capacity_and_share_are_what_cross_traffic_leaves_the_followed_flow(link):
    hops = [{"name": "core", "uplink": {"rate_mbps": 30}}]
    cross = [{"rate_mbps": 24, "mean_off_s": 0, "hops": "core"}]
    flows = [{"hops": "main"}, {"hops": "core", "extra_delay": 20}]
    scenario = link(duration=3, hops=hops, flows=flows, cross_traffic=cross)
    means = api.explain(scenario, "fixed:5", flow=1).mean()
    assert [means.capacity_mbps, means.fair_share_mbps] == pytest.approx([6.1, 6.1], rel=0.02)


def test_a_tiny_flow_is_passed_over_unless_it_is_asked_for(link):
    scenario = link(duration=2, flows=[{"size_bytes": 3000, "start": 1}, {}])
    assert explain(scenario, "policy").flow == 1
    tiny = explain(link(duration=2, flows=[{"size_bytes": 3000}]), "policy")
    assert tiny.table.sent_packets.sum() == 3
    assert "delivers its 3,000 bytes in" in tell(tiny).headline


@pytest.mark.parametrize(
    "flow", [{"size_bytes": 60_000}, {"app": {"type": "chunks", "size_bytes": 10**5, "every_s": 2}}]
)
def test_a_flow_with_little_to_send_is_not_called_starved(link, flow):
    for scheme in ("policy", "cubic"):
        assert tell(explain(link(duration=6, flows=[flow]), scheme)).stretch_s is None


def test_a_scenarios_name_need_not_be_utf8(ccpipe, tmp_path):
    file = tmp_path / os.fsdecode(b"caf\xe9.yaml")
    file.write_text("{delay: 5, duration: 1, uplink: {rate_mbps: 3}}")
    assert ccpipe("explain", file, "--scheme=cubic", "--out", tmp_path)[0] == 0
    assert "caf?.yaml" in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize(
    ("keys", "flow", "message"),
    [
        ({}, 1, "flow: 1 is no flow"),
        ({"duration": 86_400}, None, "86400 s gives about .* decisions"),
        ({"duration": 86_400, "flows": [{"size_bytes": 9}, {}]}, None, "86400 s gives about"),
        ({"flows": [{"reverse": True}]}, None, "lists none on the uplink"),
    ],
)
def test_what_cannot_be_explained_is_refused(link, keys, flow, message):
    with pytest.raises(api.InputError, match=message):
        api.explain(link(**keys), "policy", flow=flow)


def test_the_page_zooms_into_a_decision_and_the_csv_is_pythons_table(ccpipe, tmp_path):
    keys = RISING | {"desc": "</script><img src=x onerror=alert(1)>", "uplink": {"rate_mbps": 6}}
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(keys))
    status, out, _ = ccpipe(
        "explain", tmp_path / "a.yaml", "--scheme=policy", "--out", tmp_path, "--json"
    )
    table = pd.read_csv(json.loads(out)["decisions"])
    assert status == 0
    pd.testing.assert_frame_equal(table, api.explain(keys, "policy"), check_dtype=False)
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.set_default_timeout(120_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto((tmp_path / "index.html").as_uri())
        assert keys["desc"] in page.inner_text("header")
        page.click("#zoom-in")
        page.keyboard.press("ArrowRight")
        start_s, _, stop_s, _ = page.inner_text("#span").split()
        assert float(stop_s) - float(start_s) == pytest.approx(4, abs=0.1)
        row = table.iloc[int(page.inner_text("#moment").split()[1]) - 1]
        assert f"{row.time_s:.3f} s" in page.inner_text("#moment")
        assert f"{100 * row.filter(regex=r'^p[.]').max():.1f}%" in page.inner_text("#details")
    assert faults == []
