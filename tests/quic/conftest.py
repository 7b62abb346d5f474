import hashlib
import json

import pytest
import torch

from ccpipe._base import trust
from ccpipe.emulator.loop import Loop
from ccpipe.policy import torchscript
from ccpipe.policy.file import FORMAT_VERSION


class VirtualLoop(Loop):
    """Real sockets, but a clock that jumps, so that a busy machine changes no result."""

    def __init__(self, oversleep_us=20, stalls=()):
        super().__init__()
        self._time_us, self._oversleep_us, self._stalls = 0, oversleep_us, list(stalls)

    def now_us(self):
        return self._time_us

    def wait(self, until_us):
        if self.sent_datagrams > self.received_datagrams and self._selector.select(5):
            return
        self._time_us = max(self._time_us, until_us) + self._oversleep_us
        if self._stalls and self._time_us >= self._stalls[0][0]:
            self._time_us += self._stalls.pop(0)[1]


@pytest.fixture
def virtual_loop():
    return VirtualLoop


@pytest.fixture
def content():
    """The first bytes that `ccpipe serve` sends, as its help gives them."""

    def first(size_bytes):
        numbers = range(size_bytes // 65536 + 1)
        return b"".join(hashlib.shake_128(b"%d" % n).digest(65536) for n in numbers)[:size_bytes]

    return first


class Growing(torch.nn.Module):
    """Multiplies the window by the next of `factors`, and raises when they run out."""

    def __init__(self, factors):
        super().__init__()
        self.register_buffer("changes", torch.tensor([[factor, 0.0] for factor in factors]))

    def forward(self, observations, states):
        return self.changes.index_select(0, states[:, 0].long()), states + 1


@pytest.fixture
def scripted_policy(tmp_path):
    """Writes a policy file that decides every 20 ms, whatever it sees. Its graph is code."""

    def write(factors):
        metadata = {
            "format_version": FORMAT_VERSION,
            "feature_versions": {"window": 1},
            "observation": {"per_step": ["window"], "history": 1, "latest": []},
            "actions": {
                "step": {"rtts": 1, "floor_ms": 20, "ceiling_ms": 20},
                "choices": ["0", "*2"],
                "pick": "mean",
            },
            "state_size": 1,
        }
        path = tmp_path / "scripted.pt"
        example = (torch.zeros(1, 1), torch.zeros(1, 1))
        torchscript.save(Growing(factors), example, json.dumps(metadata), path)
        return str(path)

    with trust.trusting():
        yield write
