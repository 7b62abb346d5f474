import contextlib
import ctypes
import os
import secrets
import shutil
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from ccpipe.errors import InputError
from ccpipe.linux import kernel
from ccpipe.network.runtime.scheme import SHIPPED_POLICY
from ccpipe.policy import archive
from ccpipe.policy.export.linux import folder
from ccpipe.policy.file import data_entries, read_policy
from ccpipe.policy.network import Network, weights_sha256

CLONE_NEWNET = 0x40000000


@pytest.fixture(scope="session")
def rights():
    try:
        kernel.check()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def name(rights):
    yield (own := f"test_{secrets.token_hex(4)}")
    kernel.unload(own)


@pytest.fixture
def shown(name):
    """The entries of `status` that have the test's name, oldest first."""
    return lambda: [each for each in kernel.status()["policies"] if each["name"] == name]


class Connection:
    """The server's end sends."""

    def __init__(self, server, client):
        self.server, self.client = server, client
        client.settimeout(20)

    @property
    def scheme(self):
        name = self.server.getsockopt(socket.SOL_TCP, socket.TCP_CONGESTION, 16)
        return name.rstrip(b"\0").decode()

    def choose(self, scheme):
        self.server.setsockopt(socket.SOL_TCP, socket.TCP_CONGESTION, scheme.encode())

    def carry(self, size_bytes=20_000, times=3, pause_s=0.012):
        for _ in range(times):
            self.server.sendall(message := secrets.token_bytes(size_bytes))
            with self.client.makefile("rb") as stream:
                assert stream.read(size_bytes) == message
            time.sleep(pause_s)
        return self

    def close(self):
        self.server.close()
        self.client.close()


class Loopback(contextlib.ExitStack):
    """That of a new network namespace, in which the test and its child processes run."""

    def run(self, *command):
        if not shutil.which(command[0]):
            pytest.skip(f"there is no {command[0]}")
        return subprocess.check_output(command, text=True)

    def set(self, key, value):
        Path("/proc/sys/net/ipv4", key).write_text(str(value))

    def route(self, *options):
        route = ("local", "127.0.0.1", "dev", "lo", "table", "local")
        self.run("ip", "route", "replace", *route, *options)

    def limit(self, rate="40mbit", latency="20ms"):
        tbf = ("tbf", "rate", rate, "burst", "16kb", "latency", latency)
        self.run("tc", "qdisc", "replace", "dev", "lo", "root", *tbf)

    def filter(self, *rules):
        """Replaces the rules that arriving packets meet."""
        chain = "chain in { type filter hook input priority 0; " + "; ".join([*rules, "}; }"])
        self.run("nft", "flush ruleset; table ip test { " + chain)

    def listen(self, scheme=None):
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        if scheme:
            listener.setsockopt(socket.SOL_TCP, socket.TCP_CONGESTION, scheme.encode())
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**21)
        return listener

    def socket(self, scheme="reno"):
        end = self.enter_context(socket.socket())
        end.setsockopt(socket.SOL_TCP, socket.TCP_CONGESTION, scheme.encode())
        return end

    def accept(self, listener, client):
        return Connection(self.enter_context(listener.accept()[0]), client)

    def connect(self, listener):
        (client := self.socket()).connect(listener.getsockname())
        return self.accept(listener, client)

    def disconnect(self, end):
        """Python has no call that connects to AF_UNSPEC."""
        return ctypes.CDLL(None).connect(end.fileno(), bytes(16), 16)

    def details(self, end):
        """The figures of `ss -ti`, such as cwnd."""
        ports = f"sport = :{end.getsockname()[1]} and dport = :{end.getpeername()[1]}"
        return dict(word.partition(":")[::2] for word in self.run("ss", "-Htin", ports).split())


@pytest.fixture
def net(name):
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as home:
        if libc.unshare(CLONE_NEWNET):
            pytest.skip(f"no network namespace can be made: {os.strerror(ctypes.get_errno())}")
        try:
            with Loopback() as loopback:
                loopback.run("ip", "link", "set", "lo", "mtu", "1500", "up")
                yield loopback
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


@pytest.fixture(scope="session")
def timid(tmp_path_factory):
    """The shipped policy, with weights that always shrink the window."""
    shipped = read_policy(SHIPPED_POLICY)
    layers, weights = shipped.network
    bias = np.zeros_like(weights["head.bias"])
    bias[layers.changes.index(min(layers.changes))] = 30
    weights = weights | {"head.weight": 0 * weights["head.weight"], "head.bias": bias}
    metadata = shipped.metadata | {"weights_sha256": weights_sha256(weights)}
    path = tmp_path_factory.mktemp("timid") / "policy.pt"
    archive.write_entries(path, data_entries(metadata, Network(layers, weights)))
    return path


@pytest.fixture
def load_edited(name):
    """Loads the shipped policy's program, with each key of `edits` replaced by its value."""

    def load(edits, *options):
        sources = folder.program_files(SHIPPED_POLICY)
        for old, new in edits.items():
            assert any(old in text for text in sources.values())
            sources = {file: text.replace(old, new) for file, text in sources.items()}
        return kernel.output_of("load", kernel.compiled(sources), name, *options)

    return load
