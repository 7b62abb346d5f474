import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ccpipe.linux import kernel
from ccpipe.network.runtime.scheme import SHIPPED_POLICY
from ccpipe.policy.file import read_policy

OTHER_CODE = {"SINGLE_SEGMENT_BYTES_PER_S 150000": "SINGLE_SEGMENT_BYTES_PER_S 160000"}


@pytest.fixture(params=["listener", "default"])
def listener(request, net, name):
    kernel.load(SHIPPED_POLICY, name)
    if request.param == "listener":
        return net.listen(name)
    net.set("tcp_congestion_control", name)
    return net.listen()


def test_stop_hands_every_connection_to_cubic_and_resume_only_new_ones_back(
    net, name, listener, shown
):
    busy, idle, unused = net.connect(listener).carry(), net.connect(listener).carry(), net.socket()
    assert busy.scheme == name
    assert [kernel.stop(name)["outcome"] for _ in range(2)] == ["stopped"] * 2
    (before,) = shown()
    assert before["state"] == "stopped" and before["decisions"] > 0
    assert busy.carry(100, times=1).scheme == net.connect(listener).carry().scheme == "cubic"
    assert [kernel.resume(name)["state"] for _ in range(2)] == ["loaded"] * 2
    assert idle.carry().scheme == busy.carry().scheme == "cubic"
    (after,) = shown()
    assert after["decisions"] == before["decisions"] and after["connections"] == 0
    assert (after["connections_handed_over"], after["connections_while_stopped"]) == (2, 1)
    unused.connect(listener.getsockname())
    assert net.accept(listener, unused).carry().scheme == name
    assert shown()[0]["decisions"] > after["decisions"]


def test_what_outlives_an_unload_is_listed_gets_cubic_and_takes_the_next_load(
    net, name, listener, shown, eventually
):
    old = net.connect(listener).carry()
    assert "gets CUBIC" in kernel.unload(name)["note"]
    (before,) = shown()
    assert old.carry().scheme == net.connect(listener).carry().scheme == "cubic"
    (held,) = shown()
    assert (held["state"], held["connections"]) == ("draining", 0)
    assert held["holders"] > 0 and held["decisions"] == before["decisions"]
    assert kernel.unload(name)["outcome"] == "absent"
    assert '"absent"' in kernel.output_of("replace", kernel.program(SHIPPED_POLICY, False), name)
    assert kernel.load(SHIPPED_POLICY, name)["state"] == "loaded"
    assert net.connect(listener).carry().scheme == name
    held, new = shown()
    assert held["decisions"] == before["decisions"] and new["decisions"] > 0
    kernel.unload(name)
    net.close()
    net.set("tcp_congestion_control", "reno")
    assert eventually(lambda: not shown())


def test_a_stop_catches_a_handshake_and_a_socket_that_has_yet_to_connect(net, name, shown):
    kernel.load(SHIPPED_POLICY, name)
    listener = net.listen(name)
    # The server's handshake now ends only with the client's first data.
    listener.setsockopt(socket.SOL_TCP, socket.TCP_DEFER_ACCEPT, 30)
    early, late = net.socket(), net.socket(name)
    early.connect(listener.getsockname())
    kernel.stop(name)
    late.connect(listener.getsockname())
    for client in (early, late):
        client.sendall(b"?")
        assert net.accept(listener, client).carry().scheme == "cubic"
    assert late.getsockopt(socket.SOL_TCP, socket.TCP_CONGESTION, 5) == b"cubic"
    assert shown()[0]["connections_ever"] == 0


def test_a_stop_leaves_other_names_alone_and_outlasts_a_load(ccpipe, net, name):
    with kernel.holding(SHIPPED_POLICY) as other:
        kernel.load(SHIPPED_POLICY, name, share=0.5)
        kernel.stop(name)
        assert net.connect(net.listen(other)).carry().scheme == other
        assert f"{other} is loaded" in kernel.stop("test_misspelt")["note"]
    status, text, _ = ccpipe("kernel", "load", "policy", "--name", name, "--share", "1")
    assert status == 0 and "stays so until resume" in text
    assert net.connect(net.listen(name)).scheme == "cubic"
    status, _, errors = ccpipe("kernel", "resume", "--name", other)
    assert status == 2 and f"no policy is loaded as {other}" in errors


@pytest.mark.slow
def test_new_weights_reach_every_connection_however_often_they_change(
    net, name, listener, shown, timid
):
    net.limit(latency="5ms")
    old = net.connect(listener).carry(300_000, times=1)
    for number, policy in enumerate([timid, SHIPPED_POLICY, timid, SHIPPED_POLICY], 1):
        assert kernel.load(policy, name)["outcome"] == "replaced"
        assert kernel.load(policy, name)["outcome"] == "unchanged"
        (start,) = shown()
        assert (start["replacements"], start["decisions"]) == (number, 0)
        assert start["connections"] == start["connections_ever"] == 1
        assert start["weights_sha256"] == read_policy(policy).metadata["weights_sha256"]
        for each in (new := net.connect(listener), old):
            each.carry(1_000_000, times=1)
            # Whatever the weights, the rules keep a few packets queued, and probe now and then.
            looks = (net.details(each.carry(300_000, times=1).server) for _ in range(4))
            assert (min(int(look["cwnd"]) for look in looks) <= 5) == (policy == timid)
            assert each.scheme == name
        assert (shown()[0]["decisions_at_min_window"] > 0) >= (policy == timid)
        new.close()


@pytest.mark.slow
def test_the_name_is_never_missing_while_its_weights_are_replaced(net, name, timid):
    kernel.load(SHIPPED_POLICY, name)
    programs = [kernel.program(policy, False) for policy in (timid, SHIPPED_POLICY)] * 5
    loads = threading.Thread(
        target=lambda: [kernel.output_of("load", program, name) for program in programs]
    )
    end, tries = net.socket(), 0
    loads.start()
    while loads.is_alive():
        end.setsockopt(socket.SOL_TCP, socket.TCP_CONGESTION, name.encode())
        tries += 1
    assert tries > 1000 and kernel.load(SHIPPED_POLICY, name)["outcome"] == "unchanged"


@pytest.mark.slow
def test_other_code_stops_the_old_policy_and_reaches_every_new_connection(
    net, name, listener, shown, load_edited
):
    old = net.connect(listener).carry()
    said = json.loads(load_edited(OTHER_CODE))
    assert said["outcome"] == "replaced" and "the old policy has stopped" in said["note"]
    decisions = shown()[0]["decisions"]
    second = net.connect(listener).carry()
    assert (old.carry().scheme, second.scheme) == ("cubic", name)
    kernel.set_share(0, name)
    assert kernel.load(SHIPPED_POLICY, name)["share"] == 0
    control = net.connect(listener).carry()
    kernel.set_share(1, name)
    assert (second.carry().scheme, net.connect(listener).carry().scheme) == ("cubic", name)
    first, *_, last = shown()
    assert (first["state"], first["decisions"]) == ("draining", decisions)
    assert (last["state"], last["connections"]) == ("loaded", 1) and last["decisions"] > 0
    assert control.scheme == last["cubic_name"] and last["groups"]["cubic"]["bytes"] == 60_000


@pytest.mark.slow
@pytest.mark.parametrize("edits", [{}, {"cubictcp_": "absent_"}])
def test_a_route_that_locks_the_choice_does_not_keep_the_policy_running(
    net, name, shown, load_edited, edits
):
    load_edited(edits)
    net.route("congctl", "lock", name)
    net.limit()
    (listener := net.listen()).setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**20)
    (client := net.enter_context(socket.socket())).connect(listener.getsockname())
    connection = net.accept(listener, client).carry(500_000, times=1)
    kernel.stop(name)
    (before,) = shown()
    windows = []
    for _ in range(8):
        windows.append(int(net.details(connection.carry(1_000_000, times=1).server)["cwnd"]))
    (after,) = shown()
    assert connection.scheme == name and after["decisions"] == before["decisions"] > 0
    # The path holds 77 packets, so the window has both grown and been cut.
    assert 30 < max(windows) < 160 and "retrans" in net.details(connection.server)


@pytest.mark.slow
def test_cubic_takes_over_in_an_outage_and_with_no_second_slow_start(net, name, shown):
    kernel.load(SHIPPED_POLICY, name)
    net.limit()
    listener = net.listen(name)
    steady, cut_off = (net.connect(listener).carry(2_000_000, times=1) for _ in range(2))
    net.filter(f"tcp dport {cut_off.client.getsockname()[1]} drop")
    before = net.details(steady.server)
    kernel.stop(name)
    decisions = shown()[0]["decisions"]
    after = net.details(steady.carry(100, times=1).server)
    assert int(before["ssthresh"]) <= int(after["ssthresh"]) < 200 and int(after["cwnd"]) <= 12
    threading.Timer(1, net.filter).start()
    assert cut_off.carry(500_000, times=1).scheme == "cubic"
    assert shown()[0]["decisions"] == decisions


@pytest.mark.slow
def test_what_release_two_left_loaded_is_listed_replaced_and_unloaded(
    ccpipe, net, name, shown, release_file, eventually, tmp_path
):
    release_file("pyproject.toml", "a1c9fc8")
    root = Path(__file__).parents[3]
    files = subprocess.check_output(["git", "-C", root, "archive", "a1c9fc8", "src"])
    subprocess.run(["tar", "x", "-C", tmp_path], input=files, check=True)
    load = [sys.executable, "-m", "ccpipe", "kernel", "load", "policy", "--name", name]
    for command, outcome in ((["unload"], "unloaded"), (["load", "policy"], "replaced")):
        subprocess.run(load, cwd=tmp_path / "src", check=True, capture_output=True)
        listener = net.listen(name)
        connection = net.connect(listener).carry()
        (old,) = shown()
        assert (old["state"], old["can_stop"], old["connections"]) == ("loaded", False, 1)
        assert old["decisions"] > 0 and len(old["weights_sha256"]) == 64
        assert "can't stop" in ccpipe("kernel", "status")[1]
        status, _, errors = ccpipe("kernel", "stop", "--name", name)
        assert status == 2 and "release 0.2" in errors
        said = json.loads(ccpipe("kernel", *command, "--name", name, "--json")[1])
        assert said["outcome"] == outcome and "restart those servers" in said["note"]
        connection.close()
        assert shown()[0]["state"] == "draining"
        listener.close()
        assert eventually(lambda: all(each["can_stop"] for each in shown()))
