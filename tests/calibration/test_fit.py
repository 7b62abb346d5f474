import json

import numpy as np
import pytest

from ccpipe.calibration.fit import REPORT_SEEDS, calibrate
from ccpipe.calibration.measurements import Measurement, path_names
from ccpipe.calibration.ranges import find_ranges
from ccpipe.calibration.trial import Conditions, Link, Trials
from ccpipe.scenario.load import load_scenario
from ccpipe.scenario.model import Scenario
from ccpipe.sim.run import simulate

SHORT = Conditions(duration_s=8)
# Here even the median of 31 of LEDBAT's p95 delays is 227 or 265 ms, by the seeds.
ERRATIC = Link(3, 80, 120, 0, "poisson")


def measure(link, schemes, conditions=SHORT, runs=5):
    """Each scheme's medians, on seeds that the fit never uses."""
    scenario, seeds = Scenario.model_validate(conditions.scenario_keys(link)), range(70, 70 + runs)
    return [Measurement(name, *medians(scenario, name, seeds)) for name in schemes.split()]


def medians(scenario, scheme, seeds):
    metrics = [simulate(scenario, scheme, seed).metrics for seed in seeds]
    return np.median([(run.throughput_mbps, run.p95_delay_ms) for run in metrics], axis=0)


def table(path, measurements):
    rows = (f"{one.scheme},{one.throughput_mbps},{one.p95_delay_ms}\n" for one in measurements)
    path.write_text("scheme,throughput_mbps,p95_delay_ms\n" + "".join(rows))
    return path


def assert_found(link, hidden):
    assert link.rate_mbps == pytest.approx(hidden.rate_mbps, rel=0.1)
    assert link.delay_ms == pytest.approx(hidden.delay_ms, rel=0.1)


@pytest.mark.parametrize(
    ("hidden", "transport", "schemes"),
    [
        (Link(9, 30, 70, 0, "constant"), "quic", "cubic bbr vegas"),
        # The p95 of CUBIC and of Vegas is 51 to 123 ms, by the seed, so neither shows the delay.
        (Link(6, 45, 40, 0.01, "constant"), "tcp", "cubic bbr vegas fixed:4"),
    ],
    ids=str,
)
def test_hidden_rate_and_delay_are_found_within_a_tenth(tmp_path, hidden, transport, schemes):
    measured = measure(hidden, schemes, Conditions(transport))
    fit = calibrate(table(tmp_path / "a.csv", measured), effort=0.15)
    assert_found(fit.link, hidden)
    assert fit.conditions.transport == transport
    assert fit.link.loss == pytest.approx(hidden.loss, rel=0.7, abs=0.001)
    assert fit.replication_error < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hidden", "schemes", "transport", "runs"),
    [
        (Link(20, 30, 100, 0, "constant"), "cubic vegas ledbat", "quic", 5),
        # The p95 of CUBIC and of Vegas ranges from 47 to 100 ms, by when the first loss comes,
        # so only a small fixed window shows the delay.
        (Link(8, 45, 60, 0.002, "constant"), "cubic vegas bbr fixed:4", "quic", 31),
        (Link(37, 18, 220, 0, "constant"), "cubic vegas ledbat bbr copa newreno", "quic", 5),
        (Link(50, 25, 80, 0.001, "constant"), "cubic vegas bbr", "tcp", 5),
        (Link(12, 40, 50, 0.01, "poisson"), "cubic bbr vegas newreno", "tcp", 5),
        (ERRATIC, "cubic vegas ledbat fixed:4", "tcp", 31),
    ],
    ids=str,
)
def test_the_defaults_find_hidden_links_of_either_transport(
    tmp_path, hidden, schemes, transport, runs
):
    file = table(tmp_path / "a.csv", measure(hidden, schemes, Conditions(transport), runs))
    assert_found(calibrate(file).link, hidden)


@pytest.mark.slow
@pytest.mark.parametrize("runs", [5, 31])
def test_a_delay_that_only_erratic_schemes_show_is_called_undetermined(tmp_path, runs):
    measured = measure(ERRATIC, "cubic vegas ledbat", Conditions(), runs)
    ranges = calibrate(table(tmp_path / "a.csv", measured)).ranges
    low_ms, high_ms = ranges.bounds["delay_ms"]
    assert "delay_ms" in ranges.undetermined and low_ms <= ERRATIC.delay_ms <= high_ms


@pytest.mark.parametrize("slow_start", [True, False])
def test_it_tells_whether_the_measured_ledbat_had_slow_start(tmp_path, slow_start):
    hosts = Conditions("tcp", 5, slow_start)
    measured = measure(Link(12, 60, 200, 0, "constant"), "cubic ledbat", hosts)
    fit = calibrate(table(tmp_path / "a.csv", measured), transport="tcp", duration_s=5, effort=0.03)
    assert fit.conditions.ledbat_slow_start is slow_start and fit.replication_error < 0.1


@pytest.mark.slow
def test_a_delay_that_two_distant_links_explain_is_called_undetermined(tmp_path):
    # In so short a run, the queue that Vegas builds at its start can pass for delay.
    measured = measure(Link(9, 30, 70, 0, "constant"), "cubic bbr vegas", Conditions("quic", 8))
    fit = calibrate(table(tmp_path / "a.csv", measured), transport="quic", duration_s=8)
    low_ms, high_ms = fit.ranges.bounds["delay_ms"]
    assert "delay_ms" in fit.ranges.undetermined and low_ms <= 30 <= high_ms


@pytest.mark.slow
def test_real_paths_are_replicated_within_17_percent(shared_data):
    file = shared_data / "real_paths.csv"
    errors = [calibrate(file, name).replication_error for name in path_names(file)]
    assert np.mean(errors) <= 0.17


def test_the_command_reports_what_its_scenario_gives_and_is_repeatable(ccpipe, tmp_path):
    # No link gives both: a fit to either scheme alone is far off for the other.
    real = {"cubic": (2.0, 120.0), "vegas": (1.0, 30.0), "sprout": (1.0, 20.0)}
    runs = {name: {"1": {"all": {"tput": r, "delay": d}}} for name, (r, d) in real.items()}
    (file := tmp_path / "pantheon_perf.json").write_text(json.dumps(runs))
    command = ("calibrate", file, "--duration", 5, "--effort", 0.02, "--out")
    info = json.loads(ccpipe(*command, tmp_path / "a.yaml", "--json")[1])
    assert info["skipped_schemes"] == ["sprout"]
    scenario, errors = load_scenario(tmp_path / "a.yaml"), []
    for one in info["schemes"]:
        figures = medians(scenario, one["scheme"], REPORT_SEEDS)
        errors.append(np.mean(abs(figures - real[one["scheme"]]) / real[one["scheme"]]))
        assert one["error"] == pytest.approx(errors[-1])
    assert info["replication_error"] == pytest.approx(np.mean(errors))
    assert info["left_out_error"] > info["replication_error"] + 0.1

    status, text, _ = ccpipe(*command, tmp_path / "b.yaml")
    assert status == 0 and f"replication_error  {np.mean(errors):.3f}" in text and "sprout" in text
    assert (tmp_path / "a.yaml").read_text() == (tmp_path / "b.yaml").read_text()


@pytest.mark.parametrize(
    ("schemes", "loose", "pinned"),
    [
        ("cubic vegas fixed:4", set(), {"rate_mbps", "delay_ms", "queue_packets"}),
        ("vegas", {"queue_packets"}, {"rate_mbps"}),  # it never fills the queue
        ("fixed:4", {"rate_mbps", "queue_packets"}, {"delay_ms"}),  # nor does this fill the link
    ],
)
def test_what_the_schemes_cannot_reveal_is_called_undetermined(schemes, loose, pinned):
    link = Link(3, 15, 60, 0, "constant")  # on a longer path, Vegas's slow start fills the queue
    undetermined = find_ranges(Trials(measure(link, schemes), SHORT), link, [0, 1, 2]).undetermined
    assert loose <= set(undetermined) and not pinned & set(undetermined)


def test_the_measurements_are_never_overwritten(ccpipe, tmp_path):
    file = table(tmp_path / "a.csv", [Measurement("cubic", 5, 50)])
    status, _, errors = ccpipe("calibrate", file, "--out", file)
    assert status == 2 and "an input" in errors and "cubic" in file.read_text()
