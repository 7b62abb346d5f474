"""Reads every event of a log of mm-link, or of Pantheon's tunnel."""

import re
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ccpipe.traces.formats.mm_link_log import has_events, is_from_tunnel
from ccpipe.traces.source import Source, quoted

MAX_LINES = 20_000_000
# mahimahi counts the tunnel device's header with each packet, and Pantheon doesn't.
_HEADER_BYTES = 4
_GAP = r"[ \t;,]++"
_MS = r"(\d{1,15}+(?:\.\d++)?)"
_EVENT = re.compile(
    rf"[ \t]*+{_MS}{_GAP}([-+#dD]){_GAP}(\d{{1,9}}+)(?:{_GAP}{_MS})?(?:{_GAP}\d++)?[ \t;,]*+",
    re.ASCII,
)
_NO_EVENT = re.compile(r'[ \t"]*+#.*|[\s;,]*+')
_SHELLS = re.compile(r"^\W*mahimahi config:.*", re.MULTILINE | re.IGNORECASE)
_DELAY_SHELL = re.compile(r"\[delay\s+(\d{1,9})\s+ms\]", re.IGNORECASE)


@dataclass(frozen=True)
class Events:
    """Each array has a row for each event, which starts with its time in ms."""

    is_end_to_end: bool  # a tunnel's departures are at the receiver, and mm-link's at the link
    stated_delay_ms: float | None  # of the mm-delay shells that mm-link ran in
    end_ms: float
    opportunities: NDArray[np.float64]  # then bytes
    arrivals: NDArray[np.float64]  # then bytes
    departures: NDArray[np.float64]  # then bytes, and the delay in ms
    drops: NDArray[np.float64]  # then packets


def read_events(path: Path) -> Events:
    source = Source(path)
    source.check_is_text()
    if not has_events(source):
        raise source.error(
            "is no log of mm-link or of Pantheon's tunnel; give the file of --uplink-log or "
            "--downlink-log that the data crossed, or Pantheon's datalink log"
        )
    columns = {kind: array("d") for kind in "#+-d"}
    last_ms = 0.0
    for first, block in source.blocks():
        if first > MAX_LINES:
            raise source.error(f"has over {MAX_LINES:,} lines; cut it after the run's end")
        # What follows the last line break is empty, or a line that the logger's end cut short.
        *lines, rest = block.split("\n")
        for number, line in enumerate([*lines, rest], first):
            event = _EVENT.fullmatch(line)
            if not event or (event[2] == "-" and event[4] is None):
                if _NO_EVENT.fullmatch(line) or number == first + len(lines):
                    continue
                raise source.error(
                    f"{quoted(line)} is not an event such as '1544 - 1504 12'; mend or remove it",
                    number,
                )
            time_ms, kind = float(event[1]), event[2].lower()
            if time_ms < last_ms:
                raise source.error("time goes back; give one run a file, in order", number)
            last_ms = time_ms
            columns[kind].extend((time_ms, float(event[3]), float(event[4] or 0)))
    tables = {kind: np.array(values).reshape(-1, 3) for kind, values in columns.items()}
    if is_end_to_end := is_from_tunnel(source):
        for kind in "#+-":
            tables[kind][:, 1] += _HEADER_BYTES
    shells = _SHELLS.search(source.head)
    delays_ms = list(map(float, _DELAY_SHELL.findall(shells[0]))) if shells else []
    return Events(is_end_to_end, sum(delays_ms) if delays_ms else None, last_ms, *tables.values())
