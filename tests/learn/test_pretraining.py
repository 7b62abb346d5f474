import numpy as np
import pytest
import torch

from ccpipe.errors import InputError
from ccpipe.learn.network import Actor
from ccpipe.learn.pretrain import demonstrations, teacher
from ccpipe.learn.pretrain.cloning import Cloning
from ccpipe.learn.store.trained import load_trained
from ccpipe.learn.validation import run_validation, validation_figures
from ccpipe.pipeline.config.compose import train_settings

BRIEF = ["pretrain=oracle", "pretrain.steps=300", "pretrain.updates=5", "pretrain.batch_steps=64"]
BRIEF += ["links=mvfst_rl"]


@pytest.fixture
def recorded(ccpipe, tmp_path):
    file = tmp_path / "shown.npz"
    assert ccpipe("demonstrate", "--scheme", "oracle", "--out", file, *BRIEF)[0] == 0
    return file


def test_a_recurrent_clone_of_oracle_beats_an_untrained_policy(run):
    size = ["model.hidden_sizes=[32]", "model.lstm_size=8", "links.episode_steps=[100,200]"]
    size += ["train.total_steps=0", "train.validation_links=24", "pretrain.updates=100"]
    size += ["~actions.rules"]  # with them, even an untrained network does well
    run.in_process("pretrain=oracle", "pretrain.steps=6000", "pretrain.batch_steps=8000", *size)
    settings, actor, origin = load_trained(run.out / "network.pt")
    torch.manual_seed(0)
    untrained, cloned = (
        validation_figures(settings, run_validation(settings, each, range(24)))
        for each in (Actor(settings), actor)
    )
    assert cloned["validation_score"] > untrained["validation_score"] + 0.5
    assert origin["steps"] == 0


@pytest.mark.parametrize(
    ("scheme", "low", "high"),
    [
        ("fixed:40", 38, 42),
        ("oracle", 48, 56),  # the path holds 52 packets
        ("bbr", 45, 70),
        ("cubic", 110, 170),  # and its queue 100 more
    ],
)
def test_the_recorded_flow_follows_its_teachers_window(tmp_path, scheme, low, high):
    file = tmp_path / "link.yaml"
    file.write_text("{delay: 20, uplink: {rate_mbps: 12, queue_size_packets: 100}}")
    overrides = [f"pretrain.scheme='{scheme}'", "pretrain.slip_chance=0", f"links.jobs={file}"]
    settings = train_settings([*BRIEF, *overrides, "~actions.rules", "observation.latest=[window]"])
    shown = teacher.record(settings, settings.pretrain)
    assert low < np.median(64 * np.exp(2 * shown.observations[0, 50:, -1])) < high


@pytest.mark.parametrize(
    # The rules allow no window under the path's 50 packets.
    ("scheme", "low", "high"),
    [("fixed:70", 67, 75), ("oracle", 48, 56), ("policy", 48, 75)],
)
def test_it_follows_its_teacher_under_the_default_rules_too(tmp_path, scheme, low, high):
    file = tmp_path / "link.yaml"
    file.write_text("{delay: 20, uplink: {rate_mbps: 12, queue_size_packets: 100}}")
    overrides = [f"pretrain.scheme='{scheme}'", "pretrain.slip_chance=0", f"links.jobs={file}"]
    settings = train_settings([*BRIEF, *overrides])
    shown = teacher.record(settings, settings.pretrain)
    seen = settings.observation
    column = seen.history * len(seen.per_step) + seen.latest.index("tempered_window")
    assert low < np.median(32 * np.exp(shown.observations[0, 50:, column])) < high


@pytest.mark.slow
def test_pretraining_gives_the_same_bits_resumed_and_from_a_file(run, expected):
    run.in_process(*BRIEF)
    straight = run.result
    assert straight[0] != expected[0] and straight[2][0] == ("0", "")
    run.out = run.out.with_name("second")
    calls = iter(range(99))
    from_file = [*BRIEF, f"pretrain.demonstrations={run.out.with_name('small.npz')}"]
    settings = load_trained(run.out.with_name("run") / "network.pt").settings
    shown = teacher.record(settings, settings.pretrain)
    demonstrations.save(shown, settings, run.out.with_name("small.npz"))
    for stop_at in (2, 11):  # while cloning, and while the cloning loss fades
        run.in_process(*from_file, must_stop=lambda at=stop_at: next(calls) == at)
    run.in_process(*from_file)
    assert run.result[:2] == straight[:2]


@pytest.mark.slow
def test_pretraining_gives_the_same_bits_on_two_workers(run):
    run.in_process(*BRIEF)
    alone, run.out = run.result, run.out.with_name("second")
    run.finish(*BRIEF, "--workers", "2")
    assert run.result == alone


def test_the_cloning_loss_fades_out():
    settings = train_settings([*BRIEF, "train.total_steps=921600", "pretrain.fade_share=0.5"])
    cloning, actor = Cloning(settings, settings.pretrain, 0, bool), Actor(settings)
    with torch.no_grad():
        losses = [float(cloning.fading_loss(actor, n, 0, 0) or 0) for n in (0, 25, 50, 99)]
    # An untrained actor finds its nine choices equally likely.
    assert losses == pytest.approx(np.array([1, 0.5, 0, 0]) * 0.1 * np.log(9), rel=0.02)


def rewrite(file, **changes):
    with np.load(file) as archive:
        arrays = dict(archive)
    np.savez(file, **arrays | {name: change(arrays[name]) for name, change in changes.items()})


def emptied(file):
    rewrite(file, **dict.fromkeys(demonstrations.Demonstrations._fields, lambda old: old[:, :0]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_bytes(b""), "is empty"),
        (lambda file: file.write_bytes(file.read_bytes()[:5000]), "cut short"),
        (lambda file: file.write_text("a,b\n"), "not a file of demonstrations"),
        (lambda file: np.savez(file, other=[1]), "not a file of demonstrations"),
        (emptied, "holds no steps"),
        (lambda file: rewrite(file, actions=lambda old: old[:, :9]), "cut short"),
        (lambda file: rewrite(file, actions=lambda old: old + 9), "no run could give"),
        (lambda file: rewrite(file, format_version=lambda old: old + 1), "newer format"),
    ],
)
def test_spoiled_demonstrations_are_refused(recorded, spoil, cause):
    spoil(recorded)
    with pytest.raises(InputError, match=f"shown.npz: .*{cause}"):
        demonstrations.load(recorded, train_settings(["links=mvfst_rl"]))


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("observation.history=2", "observation.history was 3, is now 2"),
        ("actions.step.floor_ms=50", "actions.step.floor_ms was 20.0, is now 50.0"),
    ],
)
def test_another_layout_is_refused_before_a_folder_is_claimed(ccpipe, recorded, override, named):
    out = recorded.with_name("run")
    given = [*BRIEF, f"pretrain.demonstrations={recorded}", override]
    status, _, errors = ccpipe("train", "--out", out, "--no-tracking", *given)
    assert status == 2 and named in errors and not out.exists()


def test_a_teacher_that_observes_otherwise_is_refused(ccpipe, tmp_path):
    command = ("demonstrate", "--scheme", "policy", "--out", tmp_path / "a.npz")
    status, _, errors = ccpipe(*command, "observation.history=2")
    assert status == 2 and "observation.history was 3, is now 2" in errors
