import numpy as np
import pytest

from ccpipe import InputError
from ccpipe.env.draw import draw_scenario, neighbour, puts_throughput_first, training_seed
from ccpipe.learn import trainer
from ccpipe.learn.hard_links import HardLinks
from ccpipe.learn.judging import judged
from ccpipe.learn.store.export import export
from ccpipe.learn.store.trained import load_trained
from ccpipe.network.runtime.scheme import resolve_scheme
from ccpipe.pipeline.config.compose import train_settings
from ccpipe.sim.run import simulate

CHEAP = ["experiment=default", "links.most_flows=4"]
CHEAP += ["links.rate_mbps=[1,20]", "links.delay_ms=[5,40]", "links.episode_steps=[100,150]"]


def test_a_neighbour_has_the_same_troubles_and_nearly_the_same_path():
    links, random, moved = train_settings([]).links, np.random.default_rng(0), []
    for seed in (training_seed(0, 0, number) for number in range(60)):
        one, other = (draw_scenario(links, each) for each in (seed, neighbour(links, seed, random)))
        assert one.family == other.family and one.uplink.model_fields_set - {
            "ecn",
            "loss_burst_packets",
        } == other.uplink.model_fields_set - {"ecn", "loss_burst_packets"}
        moved.append(abs(np.log(one.delay / other.delay)))
    assert 0.05 < np.mean(moved) < 0.3


def test_the_pool_gets_the_links_on_which_a_scheme_fails_and_no_others():
    settings = train_settings([*CHEAP, "train.search={links:20,every:1,pool:4,share:0.5}"])
    random, hard = np.random.default_rng(0), HardLinks(settings, settings.train.search, 0, 0)
    assert not any(hard.pick(random) for _ in range(50))
    stuck = resolve_scheme("fixed:4")
    assert 4 <= hard.search(stuck) < 20
    pool = hard.arrays()["hard_seeds"].tolist()
    verdicts = [judged(settings, stuck, seed, ["collapse"]).verdicts for seed in pool]
    assert all(each["collapse"].severity > 0.75 for each in verdicts)
    picks = [seed for _ in range(400) if (seed := hard.pick(random))]
    assert len(picks) == pytest.approx(200, abs=30)
    assert {seed >> 8 for seed in picks} == {seed >> 8 for seed in pool}


def test_validation_counts_failures_against_the_score(run):
    first = ["train.total_steps=100", "train.validation_links=12", "train.validations=1", *CHEAP]
    rows = []
    for weight in (1, 4):
        run.out = run.out.with_name(f"weight{weight}")
        run.in_process(*first, "actions.max_window_packets=4", f"train.collapse_weight={weight}")
        rows.append(run.table("progress.csv")[-1])
    failures, *kinds = (
        int(rows[0][f"validation_{name}"]) for name in ("failures", "collapses", "floods", "stalls")
    )
    assert max(kinds) <= failures <= sum(kinds)
    gap = float(rows[0]["validation_score"]) - float(rows[1]["validation_score"])
    assert failures > 2 and gap == pytest.approx(3 * failures / 12, abs=1e-5)


def test_a_run_with_a_search_goes_on_exactly_and_its_file_has_both_aims(run, link, release_policy):
    keys = [*CHEAP, "train.total_steps=2400", "train.search={links:3,every:2,pool:2,share:0.9}"]
    run.in_process(*keys)
    straight, run.out = run.result, run.out.with_name("second")
    calls = iter(range(99))
    run.in_process(*keys, must_stop=lambda: next(calls) == 12)
    run.in_process(*keys)
    assert run.result[:2] == straight[:2]
    assert any(float(row["hard_share"] or 0) for row in run.table("progress.csv"))
    links, seeds = train_settings(keys).links, (int(row["seed"]) for row in straight[1])
    assert {puts_throughput_first(links, seed) for seed in seeds} == {False, True}
    export(run.out / "network.pt", file := run.out / "policy.pt")
    usual, aimed = (
        simulate(link(duration=3), f"{file}{aim}", series_ms=3000) for aim in ("", ":throughput")
    )
    assert aimed.flows[0].scheme == f"{file}:throughput"
    assert usual.series["window_packets"] != aimed.series["window_packets"]
    with pytest.raises(InputError, match=r"release\.pt:throughput: this policy has only one aim"):
        resolve_scheme(f"{release_policy}:throughput")


def test_the_result_can_lie_between_the_best_weights_and_the_last(run, monkeypatch):
    falling = ({"validation_score": -score} for score in range(9))  # so the first are the best
    monkeypatch.setattr(trainer, "validation_figures", lambda *_: next(falling))
    keys = ["train.total_steps=480", "train.validations=4", "algorithm.learning_rate=0.2"]
    run.in_process(*keys, "train.last_share=0.25")
    with np.load(run.checkpoints()[-1]) as saved:
        best = saved["best/actor"]
        last = saved["learner/weights"][: len(best)]
    actor = load_trained(run.out / "network.pt").actor
    found = np.concatenate([each.detach().numpy().ravel() for each in actor.parameters()])
    assert not np.allclose(best, last)
    assert np.sort(found) == pytest.approx(np.sort(0.75 * best + 0.25 * last), abs=1e-6)


@pytest.mark.slow
def test_a_run_with_a_search_gives_the_same_bits_on_two_workers(run):
    keys = [*CHEAP, "train.total_steps=2400", "train.search={links:3,every:2,pool:2,share:0.9}"]
    run.in_process(*keys)
    alone, run.out = run.result, run.out.with_name("second")
    run.finish(*keys, "--workers", "2")
    assert run.result == alone
