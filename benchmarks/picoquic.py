"""Our BBRv3 beside picoquic's, on five links, as Markdown. Nothing here is timed.

picoquic comes from the aiopquic package. It takes the time as an argument, so two of its endpoints
are joined in memory, by a link that follows the simulator's rules.

picoquic follows an older draft, and the gaps come from how the two probe. Ours goes on until three
rounds bring no gain, which queues most of a BDP, while picoquic stops after one RTT if the delay
has risen. Under loss only a probe lifts the bounds, and picoquic never advances the count of rounds
by which the draft probes as soon as Reno would have filled the path.
"""

import argparse
import ctypes
import importlib.util
import os
import socket
import struct
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives import serialization
from targets import print_table

import ccpipe
from ccpipe.quic.certificates import Identity

# Mbps, one-way ms, packets of buffer, and random loss.
LINKS = [(12, 20, 200, 0), (48, 10, 400, 0), (24, 20, 40, 0), (5, 50, 200, 0), (20, 20, 200, 0.01)]
RUNS, DURATION_US = 3, 30_000_000
# IPv4 and UDP, and the 4 bytes that mahimahi adds.
OVERHEAD_BYTES = 32
OPPORTUNITY_BYTES = 1504
PREPARE_TO_SEND, PMTUD_BLOCKED = 8, 3
WINDOW_BYTES = 1 << 30
# The transport parameters of flow control (RFC 9000 §18.2).
WINDOW_PARAMETERS = (4, 5, 6, 7)
CALLBACK = ctypes.CFUNCTYPE(
    c_int, c_void_p, c_uint64, c_void_p, c_size_t, c_int, c_void_p, c_void_p
)
P, N = c_void_p, c_uint64
SIGNATURES = {
    "create": (P, c_int, c_char_p, c_char_p, P, c_char_p, CALLBACK, P, P, P, P, N, P, P, P, N),
    "free": (None, P),
    "set_null_verifier": (None, P),
    "set_default_congestion_algorithm": (None, P, P),
    "set_default_pmtud_policy": (None, P, c_int),
    "set_default_tp_value": (c_int, P, N, N),
    "create_client_cnx": (P, P, c_char_p, N, c_int, c_char_p, c_char_p, CALLBACK, P),
    "mark_active_stream": (c_int, P, N, c_int, P),
    "provide_stream_data_buffer": (P, P, c_size_t, c_int, c_int),
    "get_next_wake_time": (N, P, N),
    "incoming_packet": (c_int, P, c_char_p, c_size_t, c_char_p, c_char_p, c_int, c_int, N),
    "prepare_next_packet": (c_int, P, N, P, c_size_t, POINTER(c_size_t), P, P, P, P, P),
}


class Library:
    def __init__(self, path: str) -> None:
        library = ctypes.CDLL(path, os.RTLD_LAZY)
        self.bbr = c_void_p.in_dll(library, "picoquic_bbr_algorithm")
        self.call = {name: getattr(library, f"picoquic_{name}") for name in SIGNATURES}
        for name, (result, *arguments) in SIGNATURES.items():
            self.call[name].restype, self.call[name].argtypes = result, arguments


class Endpoint:
    """It has endless data for any stream that is marked active."""

    def __init__(self, library: Library, port: int, clock: c_uint64, *files: bytes | None) -> None:
        self.call, self.clock = library.call, clock
        self.address = struct.pack("=H", socket.AF_INET) + struct.pack("!HI8x", port, 0x7F000001)
        self.callback = CALLBACK(self._on_event)
        unused = (None,) * 4
        self.quic = self.call["create"](
            4, *files, None, b"bulk", self.callback, *unused, 0, byref(clock), None, None, 0
        )
        self.call["set_null_verifier"](self.quic)
        self.call["set_default_congestion_algorithm"](self.quic, library.bbr)
        self.call["set_default_pmtud_policy"](self.quic, PMTUD_BLOCKED)
        for parameter in WINDOW_PARAMETERS:
            self.call["set_default_tp_value"](self.quic, parameter, WINDOW_BYTES)
        self.inbox: deque[tuple[int, bytes]] = deque()
        self._buffer = ctypes.create_string_buffer(1536)
        self._scratch = [ctypes.create_string_buffer(128) for _ in range(5)]

    def _on_event(self, _cnx: int, _stream: int, data: int, size: int, event: int, *_: int) -> int:
        if event == PREPARE_TO_SEND:
            self.call["provide_stream_data_buffer"](data, size, 0, 1)
        return 0

    def wake_us(self) -> int:
        own_us = self.call["get_next_wake_time"](self.quic, self.clock.value)
        return min(own_us, self.inbox[0][0]) if self.inbox else own_us

    def exchange(self, peer: "Endpoint") -> Iterator[bytes]:
        """Takes in what has arrived, and gives what it then sends."""
        now_us, size = self.clock.value, c_size_t()
        while self.inbox and self.inbox[0][0] <= now_us:
            data = self.inbox.popleft()[1]
            ends = peer.address, self.address
            self.call["incoming_packet"](self.quic, data, len(data), *ends, 0, 0, now_us)
        while self.wake_us() <= now_us:
            room = self._buffer, len(self._buffer), size
            self.call["prepare_next_packet"](self.quic, now_us, *room, *self._scratch)
            if not size.value:
                return
            yield self._buffer[: size.value]


def run_picoquic(library: Library, files: list[bytes], link: tuple, seed: int) -> list[float]:
    rate_mbps, delay_ms, buffer_packets, loss = link
    clock, random = c_uint64(0), np.random.default_rng(seed)
    sender, receiver = Endpoint(library, 1, clock, None, None), Endpoint(library, 2, clock, *files)
    connection = library.call["create_client_cnx"](
        sender.quic, receiver.address, 0, 0, b"localhost", b"bulk", sender.callback, None
    )
    library.call["mark_active_stream"](connection, 0, 1, None)
    queue: deque[tuple[int, bytes]] = deque()
    delays_us, sent, lost, delivered_bytes, credit_bytes, tick = [], 0, 0, 0, 0, 1
    while (now_us := clock.value) < DURATION_US:
        if now_us == tick * 1000:
            # One Mbps is an opportunity every 12 ms.
            opportunities = tick * rate_mbps // 12 - (tick - 1) * rate_mbps // 12
            credit_bytes += opportunities * OPPORTUNITY_BYTES
            while queue and credit_bytes >= (size_bytes := len(queue[0][1]) + OVERHEAD_BYTES):
                credit_bytes -= size_bytes
                queued_us, data = queue.popleft()
                if random.random() < loss:
                    lost += 1
                elif (arrival_us := now_us + delay_ms * 1000) < DURATION_US:
                    receiver.inbox.append((arrival_us, data))
                    delays_us.append(arrival_us - queued_us)
                    delivered_bytes += size_bytes
            credit_bytes *= bool(queue)
            tick += 1
        for data in receiver.exchange(sender):
            sender.inbox.append(((tick + delay_ms) * 1000, data))
        for data in sender.exchange(receiver):
            sent += 1
            if len(queue) < buffer_packets:
                queue.append((now_us, data))
            else:
                lost += 1
        clock.value = max(min(tick * 1000, sender.wake_us(), receiver.wake_us()), now_us + 1)
    for endpoint in (sender, receiver):
        library.call["free"](endpoint.quic)
    return [8 * delivered_bytes / DURATION_US, np.percentile(delays_us, 95) / 1000, lost / sent]


def compare(library: Library, files: list[bytes], link: tuple) -> list[str]:
    rate_mbps, delay_ms, buffer_packets, loss = link
    uplink = {"rate_mbps": rate_mbps, "queue_size_packets": buffer_packets, "loss": loss}
    runs = ccpipe.simulate({"delay": delay_ms, "uplink": uplink}, "bbr3", range(RUNS))
    ours = runs[["throughput_mbps", "p95_delay_ms", "loss_rate"]].mean().tolist()
    theirs = np.mean([run_picoquic(library, files, link, seed) for seed in range(RUNS)], axis=0)
    name = f"{rate_mbps} Mbps, {delay_ms} ms, {buffer_packets} packets"
    forms = zip((".2f", ".0f", ".2%"), ours, theirs, strict=True)
    cells = [format(value, form) for form, *pair in forms for value in pair]
    return [name + (f", {loss:.0%} loss" if loss else ""), *cells]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", nargs="?", help="aiopquic/_binding/_transport*.so of a wheel")
    path = parser.parse_args().library
    if not path and importlib.util.find_spec("aiopquic"):
        path = importlib.import_module("aiopquic._binding._transport").__file__
    if not path:
        parser.error("install aiopquic, which needs Python 3.12, or give its library's path")
    library, identity = Library(str(Path(path).absolute())), Identity.generate()
    with tempfile.TemporaryDirectory() as folder:
        certificate, key = Path(folder, "certificate.pem"), Path(folder, "key.pem")
        certificate.write_bytes(identity.certificate_pem)
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        key.write_bytes(identity.key.private_bytes(*form, serialization.NoEncryption()))
        figures = ("Mbps", "p95 delay, ms", "loss")
        print_table(
            ["link", *(f"{figure}: {who}" for figure in figures for who in ("ours", "picoquic"))],
            (compare(library, [bytes(certificate), bytes(key)], link) for link in LINKS),
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
