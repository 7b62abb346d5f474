import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from ccpipe.cli import main
from ccpipe.emulator.tun import TunRelay

PYTHON = [sys.executable, "-I", "-S", "-c"]
# Late, so that a client that didn't wait for it would be refused.
ECHO = """import socket, time
time.sleep(0.2)
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(("", 7))
while True:
    udp.sendto(*udp.recvfrom(9999))"""
PING = """import os, socket, time
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.settimeout(5)
udp.connect((os.environ["CCPIPE_SERVER"], 7))
data, began = os.urandom(4000), time.monotonic()
udp.send(data)
assert udp.recv(9999) == data
print(time.monotonic() - began)
raise SystemExit(42)"""
COUNT = """import socket
print(len(socket.create_server(("", 80)).accept()[0].makefile("rb").read()), "bytes")"""
SEND = """import socket, sys
tcp = socket.create_connection((sys.argv[1], 80))
tcp.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 200_000)
tcp.sendall(bytes(100_000))"""
ASK = """import socket, struct, sys
info = socket.create_connection((sys.argv[1], 80)).getsockopt(socket.SOL_TCP, socket.TCP_INFO, 84)
print(*struct.unpack("16xI60xI", info))"""


@pytest.fixture
def scenario(tmp_path):
    def write(text="{delay: 15, uplink: {rate_mbps: 12}}"):
        (tmp_path / "path.yaml").write_text(text)
        return str(tmp_path / "path.yaml")

    return write


def processes_with(word):
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            if word.encode() in file.read_bytes():
                found.append(file.parent.name)
        except OSError:
            continue
    return found


@pytest.mark.parametrize("queue", ["droptail", "fq_codel"])
def test_the_client_finds_the_server_across_the_link(patient, scenario, capfd, tmp_path, queue):
    file = scenario(f"{{delay: 15, uplink: {{rate_mbps: 12, queue_type: {queue}}}}}")
    options = ["--server", shlex.join([*PYTHON, ECHO]), "--metrics", str(tmp_path / "out.json")]
    assert main(["shell", file, *options, "--", *PYTHON, PING]) == 42
    out, error = capfd.readouterr()
    assert float(out) > 0.034  # three fragments each way, one a millisecond
    metrics = json.loads((tmp_path / "out.json").read_text())
    for direction in ("uplink", "downlink"):
        assert metrics[direction]["packets"] == 3
    assert "throughput_mbps" in error and "late_share" in error


def test_what_the_client_left_unsent_still_arrives(patient, scenario, capfd):
    server = shlex.join([*PYTHON, COUNT]) + "; sleep 9"
    client = ["sh", "-c", shlex.join([*PYTHON, SEND]) + ' "$CCPIPE_SERVER"']
    assert main(["shell", scenario(), "--server", server, "--", *client]) == 0
    out, error = capfd.readouterr()
    assert (out, error.splitlines()[0]) == ("", "100000 bytes")


def test_a_download_meets_the_uplink(patient, scenario, tmp_path):
    file = scenario("{delay: 5, uplink: {rate_mbps: 12, queue_size_packets: 8}}")
    server = """import socket
socket.create_server(("", 80)).accept()[0].sendall(bytes(400_000))"""
    client = """import socket, sys
assert len(socket.create_connection((sys.argv[1], 80)).makefile("rb").read()) == 400_000"""
    options = ["--server", shlex.join([*PYTHON, server]), "--metrics", str(tmp_path / "m")]
    assert (
        main(["shell", file, "--download", *options, "--", *PYTHON, client, "$CCPIPE_SERVER"]) == 0
    )
    metrics = json.loads((tmp_path / "m").read_text())
    data, acks = metrics["uplink"], metrics["downlink"]
    assert data["throughput_mbps"] > 10 * acks["throughput_mbps"]
    assert data["queue_drop_rate"] > 0 and data["p95_queue_ms"] <= 9


@pytest.mark.parametrize(("own", "status"), [(0, 1), (7, 7)])
def test_a_spoiled_run_has_no_metrics(
    namespaces, scenario, capfd, tmp_path, monkeypatch, own, status
):
    turn = TunRelay.turn
    monkeypatch.setattr(TunRelay, "turn", lambda relay: (time.sleep(0.11), turn(relay)))
    options = ["--metrics", str(tmp_path / "m"), "--", "sh", "-c", f"exit {own}"]
    assert main(["shell", scenario(), *options]) == status
    (line,) = capfd.readouterr().err.splitlines()
    assert "spoiled the run" in line and not (tmp_path / "m").exists()


def test_a_client_that_ends_within_the_warm_up_gets_no_metrics(patient, scenario, capfd, tmp_path):
    file = scenario("{delay: 2, warmup: 25, uplink: {rate_mbps: 6}}")
    assert main(["shell", file, "--metrics", str(tmp_path / "m"), "--", "true"]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("ccpipe: the client ended after") and "within the warm-up of 25" in line
    assert not (tmp_path / "m").exists()


def test_the_scenarios_other_flows_run_beside_the_programs(patient, scenario, tmp_path):
    file = scenario(
        "{delay: 2, duration: 0.1, uplink: {rate_mbps: 6}, flows: [{}, {scheme: newreno}]}"
    )
    assert main(["shell", file, "--metrics", str(tmp_path / "m"), "--", "sleep", "0.5"]) == 0
    (rival,) = json.loads((tmp_path / "m").read_text())["flows"]
    assert (rival["scheme"], rival["packets"] > 0) == ("linux-reno", True)


def test_programs_see_only_their_own_devices(patient, scenario, capfd):
    assert main(["shell", scenario(), "--", "cat", "/proc/net/route"]) == 0
    routes = [line.split()[:2] for line in capfd.readouterr().out.splitlines()[1:]]
    assert routes == [["ccpipe0", "00004064"], ["ccpipe0", "00014064"]]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "give the program to run"),
        (["--", "nonesuch"], "nonesuch: No such file"),
        (["--server", "exit 3", "--", "true"], "ended with status 3 before it listened"),
    ],
)
def test_a_bad_command_gets_one_line(namespaces, scenario, capfd, arguments, cause):
    assert main(["shell", scenario(), *arguments]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line


def test_its_metrics_never_replace_its_scenario(scenario, capfd):
    path = scenario()
    assert main(["shell", path, "--metrics", path, "--", "true"]) == 2
    assert "is an input" in capfd.readouterr().err and "uplink" in Path(path).read_text()


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_nothing_outlives_it(namespaces, scenario, monkeypatch, eventually, number):
    word = uuid.uuid4().hex
    monkeypatch.setenv("MARK", word)
    script = "setsid sleep 99 & trap '' INT TERM; echo running; sleep 99"
    command = [sys.executable, "-m", "ccpipe", "shell", scenario(), "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"running\n"
        # The two sleeps may not have begun yet.
        all_began = eventually(lambda: len(processes_with(word)) >= 5)
        process.send_signal(number)
    assert all_began and eventually(lambda: not processes_with(word))
    assert process.returncode == (130 if number == signal.SIGINT else -number)


@pytest.mark.skipif(os.geteuid() != 0, reason="for an ordinary user, the other tests show this")
def test_it_needs_none_of_roots_rights(namespaces):
    if not shutil.which("setpriv"):
        pytest.skip("setpriv is absent")
    # Mapping user 0 into a user namespace takes this one capability, which no other user needs.
    drop = [
        "setpriv",
        "--securebits=+noroot",
        "--inh-caps=-all,+setfcap",
        "--ambient-caps=+setfcap",
    ]
    if subprocess.run([*drop, "unshare", "-rn", "true"]).returncode:
        pytest.skip("user namespaces are not allowed here")
    script = """import os
from ccpipe.linux.hosts import Hosts
with Hosts() as hosts:
    hosts.configure({"ipv4/tcp_ecn": 1})
    hosts.call("run_client", 0, ["cat", "/proc/self/uid_map"], dict(os.environ))"""
    out = subprocess.run([*drop, sys.executable, "-c", script], capture_output=True, text=True)
    assert (out.stdout.split(), out.stderr) == (["0", "0", "1"], "")


def test_the_programs_have_their_flows_packets_and_first_window(scenario, patient, capfd):
    flows = (
        "[{packet_bytes: 1280, initial_window_packets: 46}, {scheme: cubic, packet_bytes: 9000}]"
    )
    file = scenario(f"{{delay: 5, uplink: {{rate_mbps: 12}}, flows: {flows}}}")
    server = shlex.join([*PYTHON, COUNT])
    assert main(["shell", file, "--server", server, "--", *PYTHON, ASK, "$CCPIPE_SERVER"]) == 0
    assert capfd.readouterr().out.split() == ["1228", "46"]
