"""A policy among its own kind, and beside CUBIC and BBRv3, for a minute."""

import itertools
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from targets import Row

import ccpipe
from ccpipe.network.runtime.scheme import Scheme
from ccpipe.sim.run import simulate
from shipped.subject import spread

RATES_MBPS, DELAYS_MS = (20, 200), (10, 25, 50)
LEAST_JAIN, HARMLESS_DROPS, DROPS_FACTOR, SHARES = 0.9, 0.01, 1.5, (0.5, 1.4)
LAST_START_S = 10
Path = tuple[float, float, float]


def _link(path: Path, flows: list[dict[str, Any]]) -> Any:
    rate_mbps, delay_ms, buffer_bdp = path
    uplink = {"rate_mbps": rate_mbps, "queue_size_bdp": buffer_bdp}
    return ccpipe.load_scenario(
        {"delay": delay_ms, "duration": 60, "uplink": uplink, "flows": flows}
    )


def _words(path: Path) -> str:
    return "{:g} Mbps, {:g} ms, {:g} BDP".format(*path)


def crowds(policy: Scheme) -> Iterator[Row]:
    paths = list(itertools.product(RATES_MBPS, DELAYS_MS, (1, 4)))
    for count in (2, 4, 16, 64):
        flows = [{"start": LAST_START_S * number / (count - 1)} for number in range(count)]

        def figures(path: Path, flows: Any = flows) -> tuple[float, float, float]:
            """Jain's index, the drops, and the most drops that are allowed."""
            own, most = simulate(_link(path, flows), policy).metrics, HARMLESS_DROPS
            if own.queue_drop_rate >= most:
                cubic = simulate(_link(path, flows), "cubic").metrics
                most = max(most, DROPS_FACTOR * cubic.queue_drop_rate)
            return own.jain or 0, own.queue_drop_rate, most

        found = dict(zip(paths, spread(figures, paths), strict=True))
        worst = min(paths, key=lambda path: found[path][0])
        met = sum(jain >= LEAST_JAIN for jain, _, _ in found.values())
        measured = f"{found[worst][0]:.2f} ({_words(worst)}); {met} of {len(paths)} links hold"
        yield Row(f"{count} flows: the least Jain's index", measured, "0.9", met == len(paths))
        worst = max(paths, key=lambda path: found[path][1] / found[path][2])
        _, drops, most = found[worst]
        measured = f"{drops:.1%} ({_words(worst)})"
        yield Row(f"{count} flows: the worst drops", measured, f"{most:.1%}", drops <= most)


def rivals(policy: Scheme) -> Iterator[Row]:
    for rival, buffer_bdp in itertools.product(("cubic", "bbr3"), (0.5, 2, 8)):

        def share(path: Path, rival: str = rival) -> float:
            run = simulate(_link(path, [{}, {"scheme": rival}]), policy)
            rates_mbps = [flow.shared_mbps or 0 for flow in run.flows]
            return rates_mbps[0] / fmean(rates_mbps)

        shares = spread(share, itertools.product(RATES_MBPS, DELAYS_MS, [buffer_bdp]))
        met = sum(SHARES[0] <= each <= SHARES[1] for each in shares)
        measured = f"{min(shares):.2f} to {max(shares):.2f}; {met} of {len(shares)} links hold"
        figure = f"its share beside {rival}, {buffer_bdp:g} BDP"
        yield Row(figure, measured, "0.5 to 1.4", met == len(shares))
