"""The wide sample and the checklist are frozen, and users can narrow the space."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import kstest

from ccpipe._base.hashes import digest
from ccpipe.audit import VERSION
from ccpipe.audit.checks.catalogue import CHECKS
from ccpipe.audit.counts import Counts, rate_of
from ccpipe.audit.sample import draw, draw_alone
from ccpipe.env.space.links import PATH, WHOLE, Link, read_bounds
from ccpipe.env.space.troubles import TROUBLES
from ccpipe.errors import InputError
from ccpipe.scenario.model import Direction, Flow, Scenario


@pytest.fixture(scope="module")
def links():
    return [draw(0, index).link for index in range(1000)]


def test_a_change_to_the_sample_or_the_checklist_needs_a_new_version(links):
    sample = digest([link.keys for link in links], [draw(7, index).seed for index in range(50)])
    checklist = digest([(c.name, c.bound, c.threshold, c.scenarios, c.seeds) for c in CHECKS])
    assert (VERSION, sample, checklist) == (2, "64773efade70faf3", "7042e25a7d04661b")


@pytest.mark.parametrize(
    ("count", "delays_ms", "rates_mbps"),
    [(900, (1, 400), (0.1, 2000)), (100, (0.025, 0.999), (100, 100_000))],
)
def test_rates_and_delays_are_log_uniform_on_the_internet_and_inside_a_site(
    links, count, delays_ms, rates_mbps
):
    own = [link.scenario for link in links if delays_ms[0] <= link.scenario.delay <= delays_ms[1]]
    counts, _ = np.histogram(np.log([each.delay for each in own]), 10, np.log(delays_ms))
    assert counts.sum() == count and counts == pytest.approx([count / 10] * 10, abs=3)
    alone = np.log([each.uplink.rate_mbps for each in own if len(each.flows) == 1])
    low, high = np.log(rates_mbps)
    assert low <= alone.min() and alone.max() <= high
    assert kstest(alone, "uniform", (low, high - low)).pvalue > 0.05
    # The fastest of the shared links are made slower.
    assert max(each.uplink.rate_mbps for each in own if len(each.flows) > 1) <= 25_000


def test_a_third_run_on_tcp_a_quarter_carry_messages_and_the_harshest_troubles_are_there(links):
    scenarios = [link.scenario for link in links]
    assert sum(each.transport == "tcp" for each in scenarios) == pytest.approx(333, abs=4)
    assert sum(bool(each.flows[0].app) for each in scenarios) == 250
    assert 0.12 < max(each.uplink.loss for each in scenarios) <= 0.15
    assert max(each.uplink.reorder.share for each in scenarios if each.uplink.reorder) > 0.4
    narrower = [
        s.uplink.rate_mbps / s.downlink.rate_mbps for s in scenarios if s.downlink.rate_mbps
    ]
    assert 150 < max(narrower) <= 201
    assert not any(each.uplink.aggregation for each in scenarios if each.delay < 1)


def test_no_scheme_can_finish_a_sequence_early_and_so_seem_to_collapse(links):
    for link in links:
        if "sequence" in link.troubles:
            pauses_s = sum(each.think_s for each in link.scenario.flows[0].app.messages)
            assert pauses_s > 0.99 * link.scenario.duration


def test_each_trouble_is_on_a_twentieth_of_the_links_and_a_third_are_long(links):
    counts = Counter(trouble for link in links for trouble in link.troubles)
    assert min(counts[trouble] for trouble in TROUBLES) >= 50
    assert sum(link.scenario.duration * 500 / link.scenario.delay >= 1500 for link in links) > 333


def test_it_uses_every_key_that_shapes_a_link(links):
    used = {key for link in links for key in (*link.keys, *link.keys["uplink"])}
    unused = {*Scenario.model_fields, *Direction.model_fields} - used
    other_ways = {"desc", "family", "queue_size_bytes", "queue_size_bdp", "ledbat_slow_start"}
    assert {key for key in unused if "trace" not in key} == other_ways | {"warmup"}
    of_flows = {key for link in links for flow in link.keys.get("flows", ()) for key in flow}
    assert Flow.model_fields.keys() - of_flows == {"count", "size_bytes"}


@pytest.mark.parametrize(
    ("collapses", "links", "low", "high"), [(0, 100, 0, 0.0362), (5, 100, 0.0164, 0.1128)]
)
def test_the_interval_is_clopper_and_pearsons(collapses, links, low, high):
    assert rate_of(collapses, links)[1:] == pytest.approx((low, high), abs=1e-4)


def test_a_link_that_fails_in_two_ways_is_one_failure():
    counts = Counts.of([["collapse", "flood"], [], ["stall"], ["flood"], []])
    assert counts == Counts(links=5, failures=3, collapses=1, floods=2, stalls=1)
    assert Counts.mean([counts, Counts.of([[]] * 5)]) == Counts(5, 1.5, 0.5, 1, 0.5)


def test_bounds_may_join_any_rate_and_trouble_to_any_delay(tmp_path):
    (tmp_path / "b.yaml").write_text("{rate_mbps: [5, 50], delay_ms: 0.2, troubles: [wifi]}")
    space = read_bounds(tmp_path / "b.yaml")
    uplinks = [draw(0, n, space).link.scenario.uplink for n in range(100)]
    assert all(5 <= each.rate_mbps <= 50 for each in uplinks)
    assert sum(bool(each.aggregation) for each in uplinks) == 50


def test_narrowed_links_keep_within_their_bounds(tmp_path):
    (tmp_path / "b.yaml").write_text(
        "rate_mbps: [20, 50]\ndelay_ms: [5, 8]\nduration_s: 12\n"
        "troubles: {delay_rise: null, loss: {share: 0.01}, queue: {type: pie}}"
    )
    space = read_bounds(tmp_path / "b.yaml")
    drawn = [draw(0, n, space) for n in range(100)] + [draw_alone(0, 0, space, "delay_rise")]
    scenarios = [each.link.scenario for each in drawn]
    delays = [step.delay for each in scenarios for step in (each, *each.delay_steps)]
    assert len(delays) > 150 and min(delays) >= 5 and max(delays) <= 8
    assert all(20 <= each.uplink.rate_mbps <= 50 and each.duration == 12 for each in scenarios)
    assert {each.uplink.loss for each in scenarios} == {0, 0.01}
    assert {each.uplink.queue_type for each in scenarios} == {"droptail", "pie"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate: [1, 2]", "rate: unknown key; did you mean rate_mbps"),
        ("rate_mbps: [5, 1]", r"rate_mbps: should lie within \[0.1, 100000\]"),
        ("delay_ms: [yes, 3]", "delay_ms: should be a number"),
        ("troubles: [wi-fi]", "wi-fi is no trouble; did you mean wifi"),
        ("troubles: {loss: 0.01}", "troubles.loss: should be empty"),
        ("troubles: {queue: {type: red}}", "troubles.queue.type: should list some of: codel"),
        ("format_version: 2", "upgrade"),
        ("", "holds no bounds"),
    ],
)
def test_bad_bounds_are_refused_by_their_key(tmp_path, text, message):
    (tmp_path / "b.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_bounds(tmp_path / "b.yaml")


def test_every_trouble_gives_a_scenario_at_the_ends_of_its_knobs():
    for name, ends in itertools.product(TROUBLES, itertools.product((0, 0.999), repeat=3)):
        rate, delay, own = ends
        path = {key: knob.plain for key, knob in WHOLE.knobs[PATH].items()}
        path |= {"rate_mbps": (0.1, 100_000)[rate > 0], "delay_ms": (0.025, 400)[delay > 0]}
        values = {key: knob.draw(own) for key, knob in WHOLE.knobs[name].items()}
        assert Link(WHOLE, {PATH: path, name: values}).scenario.duration > 0
