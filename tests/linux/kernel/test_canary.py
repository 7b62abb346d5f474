import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from ccpipe.linux import kernel
from ccpipe.network.runtime.scheme import SHIPPED_POLICY


def schemes_of(net, listener, count):
    for _ in range(count):
        connection = net.connect(listener)
        yield connection.scheme
        connection.close()


def test_the_share_picks_new_connections_and_changes_while_it_runs(ccpipe, net, name, shown):
    assert kernel.load(SHIPPED_POLICY, name, share=0)["share"] == 0
    listener, cubic = net.listen(name), shown()[0]["cubic_name"]
    control = net.connect(listener)
    assert set(schemes_of(net, listener, 200)) == {cubic}
    assert "25% of its new connections" in ccpipe("kernel", "share", "0.25", "--name", name)[1]
    chosen = list(schemes_of(net, listener, 2000)).count(name)
    assert 400 < chosen < 600  # five standard deviations
    assert kernel.load(SHIPPED_POLICY, name)["share"] == 0.25
    assert kernel.load(SHIPPED_POLICY, name, share=1)["outcome"] == "adjusted"
    assert set(schemes_of(net, listener, 200)) == {name}
    assert control.carry().scheme == cubic
    groups = shown()[0]["groups"]
    assert groups["policy"]["connections_ever"] == chosen + 200
    assert groups["cubic"]["connections_ever"] == 2201 - chosen
    kernel.stop(name)
    assert control.carry().scheme == "cubic"


def test_a_program_without_rights_that_chooses_the_name_again_gets_no_second_draw(net, name, shown):
    kernel.load(SHIPPED_POLICY, name, share=0.5)
    listener = net.listen(name)
    connections = [net.connect(listener) for _ in range(60)]
    before = [each.scheme for each in connections]
    os.seteuid(65534)
    try:
        for each in connections * 3:
            each.choose(name)
    finally:
        os.seteuid(0)
    assert [each.scheme for each in connections] == before
    for key in ("connections", "connections_ever"):
        counts = [group[key] for group in shown()[0]["groups"].values()]
        assert counts == [before.count(name), 60 - before.count(name)]


@pytest.mark.parametrize("share", ["1.5", "-0.1", "nan", "1%", "0,01", ""])
def test_a_share_that_is_none_is_refused(ccpipe, rights, share):
    status, _, errors = ccpipe("kernel", "share", "--name", "test_absent", "--", share)
    assert (status, errors.count("\n")) == (2, 1) and "from 0 to 1" in errors


@pytest.fixture
def both_groups(net, name):
    kernel.load(SHIPPED_POLICY, name)
    listener = net.listen(name)
    own = net.connect(listener)
    kernel.set_share(0, name)
    return own, net.connect(listener)


def test_every_format_of_status_gives_the_same_figures(ccpipe, name, shown, both_groups):
    both_groups[0].carry(30_000)
    both_groups[1].carry(10_000)
    groups = shown()[0]["groups"]
    assert [each["bytes"] for each in groups.values()] == [90_000, 30_000]
    table = ccpipe("kernel", "status")[1].partition(f"{name}: loaded, with a share of 0%")[2]
    assert re.search(r"\n  bytes +90000 +30000\n", table) and "rtt_ms" in table
    text = ccpipe("kernel", "status", "--prometheus")[1]
    for label, group in groups.items():

        def series(metric, label=label):
            pattern = rf'^ccpipe_{metric}{{name="{name}".*group="{label}".*}} (\S+)$'
            return [float(each) for each in re.findall(pattern, text, re.MULTILINE)]

        assert series("bytes_total") == [group["bytes"]] and series("connections") == [1]
        for metric, key, scale in (
            ("rtt_seconds", "rtt_ms", 1e-3),
            ("delivery_rate_bytes_per_second", "delivery_rate_mbps", 125_000),
        ):
            counts, buckets = group[key]["counts"], series(f"{metric}_bucket")
            assert buckets == [sum(counts[: at + 1]) for at in range(len(counts))]
            assert series(f"{metric}_count") == buckets[-1:] != [0]
            assert series(f"{metric}_sum") == [pytest.approx(scale * group[key]["sum"])]


@pytest.mark.skipif(not shutil.which("promtool"), reason="there is no promtool")
def test_prometheus_takes_the_metrics_and_the_examples_alerts(name, both_groups, tmp_path):
    kernel.unload(name)
    kernel.load(SHIPPED_POLICY, name)  # two programs now have one name
    text = kernel.output_of("status", "--prometheus")
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    series = [line.rpartition(" ")[0] for line in text.splitlines() if line[0] != "#"]
    assert len(series) == len(set(series))
    rules = (Path(__file__).parents[3] / "examples/prometheus/alerts.yaml").read_text()
    (tmp_path / "rules.yaml").write_text(rules)
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.yaml"], check=True)
    assert all(f"\n{metric}{{" in text for metric in re.findall(r"ccpipe_\w+", rules))


def median_bound(histogram):
    counts = histogram["counts"]
    place = next(at for at in range(len(counts)) if 2 * sum(counts[: at + 1]) >= sum(counts))
    return histogram["bounds"][place]


@pytest.mark.slow
def test_the_histograms_ss_and_the_list_of_connections_show_the_path(
    ccpipe, net, name, shown, both_groups
):
    own, control = both_groups
    (fresh,) = kernel.connections()["connections"]
    assert fresh["phase"] == "slow_start" and "ssthresh" not in net.details(own.server)
    # This carries 23 Mbps, near the top of a bucket, as samples of a few packets read low.
    net.limit("24mbit", "60ms")
    for each in both_groups:
        each.carry(2_000_000, times=2, pause_s=0)
    groups = shown()[0]["groups"]
    assert [median_bound(each["delivery_rate_mbps"]) for each in groups.values()] == [24, 24]
    assert 30 <= median_bound(groups["cubic"]["rtt_ms"]) <= 100  # CUBIC fills the queue
    (row,) = json.loads(ccpipe("kernel", "connections", "--json")[1])["connections"]
    assert row["peer"] == "{}:{}".format(*own.client.getsockname())
    assert row["phase"] != "slow_start" and row["best_rate_mbps"] == pytest.approx(23, rel=0.3)
    details = net.details(own.server)
    path_packets = row["best_rate_mbps"] * 125 * max(row["calm_rtt_ms"], row["min_rtt_ms"]) / 1448
    assert int(details["ssthresh"]) == pytest.approx(max(path_packets, 2), abs=1.1)
    assert name in details and shown()[0]["cubic_name"] in net.details(control.server)
    assert row["peer"] in ccpipe("kernel", "connections")[1]


@pytest.mark.slow
def test_the_counters_agree_with_nstat(net, name, shown, eventually):
    net.set("tcp_ecn", 1)
    kernel.load(SHIPPED_POLICY, name)
    listener, connections = net.listen(name), []
    for share in (1, 0, 1, 0):
        kernel.set_share(share, name)
        connections.append(net.connect(listener))
    data = f"tcp sport {listener.getsockname()[1]} meta length > 100"
    net.filter(f"{data} numgen inc mod 7 < 2 drop", f"{data} ip ecn ect0 ip ecn set ce")
    for each in connections:
        each.carry(3000, times=10, pause_s=0).close()
    assert eventually(lambda: not any(g["connections"] for g in shown()[0]["groups"].values()))
    totals = json.loads(net.run("nstat", "-asjz"))["kernel"]
    for key, counter in (
        ("connections_ever", "TcpPassiveOpens"),
        ("resent_segments", "TcpRetransSegs"),
        ("timeouts", "TcpExtTCPTimeouts"),
        ("marked_segments", "TcpExtTCPDeliveredCE"),
    ):
        counts = [group[key] for group in shown()[0]["groups"].values()]
        assert sum(counts) == totals[counter] and min(counts) > 0, key


@pytest.mark.slow
def test_the_guard_cuts_under_heavy_loss_and_not_in_healthy_traffic(net, name, shown):
    kernel.load(SHIPPED_POLICY, name)
    listener = net.listen(name)
    net.connect(listener).carry(times=100)
    (healthy,) = shown()
    assert healthy["guard_cuts"] + healthy["decisions_at_min_window"] <= 2 < healthy["decisions"]
    net.limit()
    net.filter(f"tcp sport {listener.getsockname()[1]} meta length > 100 numgen inc mod 4 0 drop")
    # A short transfer may back off at each loss, and leave nothing for a decision to cut.
    net.connect(listener).carry(500_000, times=3)
    assert shown()[0]["guard_cuts"] > healthy["guard_cuts"]


@pytest.mark.slow
def test_where_ebpf_cannot_call_cubic_the_rest_get_it_unmeasured(net, name, shown, load_edited):
    said = json.loads(load_edited({"cubictcp_": "absent_"}, "--share=0"))
    assert "not measure them" in said["note"]
    assert net.connect(net.listen(name)).carry().scheme == shown()[0]["cubic_name"] == "cubic"
    group = shown()[0]["groups"]["cubic"]
    assert (group["connections_ever"], group["connections"], group["bytes"]) == (1, 0, 0)


@pytest.mark.slow
def test_a_connection_with_no_memory_gets_cubic(net, name, shown):
    kernel.load(SHIPPED_POLICY, name)
    if os.uname().release.split(".")[:2] in [["6", str(minor)] for minor in range(8)]:
        pytest.skip("before Linux 6.8, optmem_max is the whole machine's")
    net.set("../core/optmem_max", 1000)
    assert net.connect(net.listen(name)).carry().scheme == "cubic"
    assert shown()[0]["connections_without_memory"] == 1


def test_a_socket_that_is_connected_again_is_counted_truly(net, name, shown):
    kernel.load(SHIPPED_POLICY, name)
    listener, client = net.listen("reno"), net.socket(name)
    for _ in range(2):
        client.connect(listener.getsockname())
        with listener.accept()[0] as server:
            client.sendall(bytes(5000))
            server.recv(5000, socket.MSG_WAITALL)
            server.sendall(b"!")
            client.recv(1)
            assert net.disconnect(client) == 0
    group = shown()[0]["groups"]["policy"]
    assert (group["connections"], group["bytes"], group["resent_segments"]) == (0, 10_000, 0)


@pytest.mark.slow
def test_a_rule_gives_a_slice_of_ports_the_policy_and_leaves_the_rest_their_own(net, name):
    """The manual's way to compare with BBR. Local routes have to come after the rule."""
    kernel.load(SHIPPED_POLICY, name)
    for command in (
        f"route add local 127.0.0.2 dev lo table 100 congctl {name}",
        "rule add pref 1 ipproto tcp dport 50000-50282 table 100",
        "rule add pref 2 table local",
        "rule delete pref 0",
    ):
        net.run("ip", *command.split())
    listener = net.listen("reno")

    def scheme_from(port):
        (client := net.socket()).bind(("127.0.0.2", port))
        client.connect(listener.getsockname())
        return net.accept(listener, client).carry().scheme

    assert [scheme_from(port) for port in (49_999, 50_000, 50_283)] == ["reno", name, "reno"]
    kernel.stop(name)
    assert scheme_from(50_001) == "cubic"
