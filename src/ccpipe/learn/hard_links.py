"""A shard's pool of links on which the policy failed, or nearly, where a classic scheme didn't.

That gap, and not a low score, marks a link as hard but solvable (Xia et al., SIGCOMM 2022).
"""

import numpy as np

from ccpipe._jit.accelerate import Array
from ccpipe.audit.verdicts import FAILURES
from ccpipe.env.draw import neighbour, training_seed
from ccpipe.learn.judging import judged
from ccpipe.learn.settings import Search, TrainSettings
from ccpipe.network.runtime.scheme import Scheme

# For a collapse, about three fifths of what a reference delivers.
_NEAR_FAILURE = 0.75
# No run has so many shards, so the search's seeds are its own.
_FIRST_STREAM = 2**21


class HardLinks:
    def __init__(self, settings: TrainSettings, search: Search, run_seed: int, shard: int) -> None:
        self._settings, self._search = settings, search
        self._stream = run_seed, _FIRST_STREAM + shard
        self._seeds = np.zeros(search.pool, np.int64)
        self._counts = np.zeros(2, np.int64)  # of the links tried, and found

    def search(self, scheme: Scheme) -> int:
        """Tries new links, and gives how many were hard. Each takes the place of the oldest."""
        tried, found_before = self._counts.tolist()
        found = found_before
        for number in range(tried, tried + self._search.links):
            seed = training_seed(*self._stream, number)
            verdicts = judged(self._settings, scheme, seed, FAILURES).verdicts
            if any(verdict.severity > _NEAR_FAILURE for verdict in verdicts.values()):
                self._seeds[found % len(self._seeds)] = seed
                found += 1
        self._counts[:] = tried + self._search.links, found
        return found - found_before

    def pick(self, random: np.random.Generator) -> int | None:
        """The seed of an episode near a hard link, or None. A few links get a smaller share."""
        place = int(random.integers(len(self._seeds)))
        if random.random() < self._search.share and place < self._counts[1]:
            return neighbour(self._settings.links, int(self._seeds[place]), random)
        return None

    def arrays(self) -> dict[str, Array]:
        return {"hard_seeds": self._seeds, "hard_counts": self._counts}
