"""What a scheme's plug-in may import. docs/own-scheme.md shows how."""

from ccpipe._base.ecn import ECT_0, ECT_1
from ccpipe._jit.accelerate import Record
from ccpipe._jit.randomness import uniform
from ccpipe.control.filters import EXTREME as FILTER
from ccpipe.control.filters import windowed_max, windowed_min

__all__ = ["ECT_0", "ECT_1", "FILTER", "Record", "uniform", "windowed_max", "windowed_min"]
