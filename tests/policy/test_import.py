"""Networks as other libraries export them, against what those libraries answer."""

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from ccpipe.network.runtime.scheme import SHIPPED_POLICY
from ccpipe.policy.export import targets
from ccpipe.policy.file import load_policy, read_policy

SIZE, CHOICES = 63, 9
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning"
)


class Wrapped(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, observations):
        return self.function(observations, *self.parts)


def dense(*between, size=SIZE, choices=CHOICES):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(size, 16), *between, nn.Linear(16, choices, bias=False))


@pytest.fixture
def imported(ccpipe, tmp_path):
    def run(module, *overrides, shape=(1, SIZE), **options):
        model, out = tmp_path / "model.onnx", tmp_path / "policy.pt"
        torch.onnx.export(module.eval(), (torch.zeros(shape),), model, dynamo=False, **options)
        status, _, errors = ccpipe("import", model, "--out", out, *overrides)
        assert out.exists() == (status == 0) and (status == 0 or errors.count("\n") == 1)
        return load_policy(out) if status == 0 else errors

    return run


def assert_picks(policy, pick):
    assert not isinstance(policy, str), policy
    rows = np.random.default_rng(5).normal(0, 2, (300, policy.observation.size)).astype(np.float32)
    changes, _ = policy.decide(rows, np.zeros((300, 0), np.float32))
    expected = np.array(policy.actions.changes, np.float32)[np.asarray(pick(rows))]
    assert len(np.unique(expected[:, 0])) > 2 and (changes == expected).all(1).mean() > 0.995


@pytest.mark.parametrize("name", ["PPO", "DQN"])
def test_a_model_of_stable_baselines_picks_the_same_actions(imported, name):
    import stable_baselines3

    from ccpipe.gym import CongestionEnv

    keys = {"buffer_size": 10} if name == "DQN" else {}
    model = getattr(stable_baselines3, name)("MlpPolicy", CongestionEnv(), seed=0, **keys)
    module = Wrapped(lambda rows, policy: policy(rows, deterministic=True), model.policy)
    policy = imported(module, input_names=["x"], dynamic_axes={"x": {0: "batch"}})
    assert_picks(policy, lambda rows: model.predict(rows, deterministic=True)[0])


def normalised():
    norm = nn.BatchNorm1d(16)
    norm.running_mean.uniform_(-1, 1), norm.running_var.uniform_(0.5, 2)
    scale = torch.linspace(0.5, 3, SIZE)
    body = dense(norm, nn.ReLU(), nn.Dropout(), nn.Linear(16, 16), nn.Tanh())
    return Wrapped(lambda rows, net: net((rows.flatten(1) - 0.3) / scale).softmax(-1), body)


@pytest.mark.parametrize(
    ("make", "shape"),
    [(normalised, (1, SIZE)), (lambda: dense(nn.Tanh()), (SIZE,)), (dense, (1, SIZE))],
    ids=["normalised", "no batch", "no activation"],
)
def test_other_spellings_of_dense_layers_are_read(imported, make, shape):
    module = make()
    policy = imported(module, shape=shape)
    assert_picks(policy, lambda rows: module(torch.from_numpy(rows)).argmax(-1))


def test_the_overrides_say_what_the_model_sees(imported):
    module = dense(nn.ReLU(), size=54)
    assert "takes 54 inputs, but the observation has 63" in imported(module, shape=(1, 54))
    policy = imported(module, "observation.history=2", shape=(1, 54))
    assert_picks(policy, lambda rows: module(torch.from_numpy(rows)).argmax(-1))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: dense(nn.Sigmoid()), "has Sigmoid,"),
        (lambda: dense(nn.LayerNorm(16), nn.ReLU()), "has LayerNormalization,"),
        (lambda: dense(Wrapped(lambda rows: rows + rows.relu())), "has Add of two branches,"),
        (lambda: dense(Wrapped(lambda rows: rows * rows)), "has Mul,"),
        (lambda: dense(nn.Softmax(-1)), "has Softmax,"),
        (lambda: dense(nn.ReLU(), choices=5), "scores 5 actions, but there are 9"),
        (lambda: Wrapped(lambda x, net: net(x).softmax(-1).multinomial(1), dense()), "Multinomial"),
        (lambda: Wrapped(lambda x, net: -net(x).softmax(-1), dense()), "answer otherwise"),
    ],
)
def test_what_a_policy_lacks_is_refused_by_name(imported, make, words):
    assert words in imported(make())


def test_weights_in_a_file_of_their_own_are_read(ccpipe, imported, tmp_path):
    whole = imported(dense(nn.ReLU())).metadata["weights_sha256"]
    apart = {"save_as_external_data": True, "location": "b.data", "size_threshold": 0}
    onnx.save(onnx.load(tmp_path / "model.onnx"), tmp_path / "b.onnx", **apart)
    assert ccpipe("import", tmp_path / "b.onnx", "--out", tmp_path / "b.pt")[0] == 0
    assert read_policy(tmp_path / "b.pt").metadata["weights_sha256"] == whole
    (tmp_path / "b.data").unlink()
    status, _, errors = ccpipe("import", tmp_path / "b.onnx", "--out", tmp_path / "c.pt")
    assert status == 2 and "its weights are in b.data, which is missing" in errors


def test_our_own_export_comes_back_as_it_was(ccpipe, policy_file, tmp_path):
    for source in (SHIPPED_POLICY, policy_file):
        targets.export(source, "onnx", tmp_path / "own.onnx")
        assert ccpipe("import", tmp_path / "own.onnx", "--out", tmp_path / "own.pt")[0] == 0
        before, after = read_policy(source), read_policy(tmp_path / "own.pt")
        assert (after.actions, after.observation) == (before.actions, before.observation)
        assert after.network.layers.dense == before.network.layers.dense
        assert after.network.layers.shapes == before.network.layers.shapes
        assert after.metadata["weights_sha256"] == before.metadata["weights_sha256"]


@pytest.mark.parametrize("content", [b"", b"not a model", b"PK\x03\x04"])
def test_another_kind_of_file_gets_one_line(ccpipe, tmp_path, content):
    (tmp_path / "a.onnx").write_bytes(content)
    status, _, errors = ccpipe("import", tmp_path / "a.onnx", "--out", tmp_path / "a.pt")
    assert (status, errors.count("\n")) == (2, 1) and "is no ONNX model" in errors
