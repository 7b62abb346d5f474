import itertools
import math

from ccpipe.control.schemes import BUILT_IN
from ccpipe.report.colours import scheme_colours, series_colours


def test_each_built_in_scheme_has_a_colour_that_no_other_can_have():
    ours = [name for name in (*BUILT_IN, "copa:delay", "shipped") if name != "fixed"]
    others = [f"{name}{number}" for name in ("mine", "fixed:") for number in range(150)]
    colours = scheme_colours([*others, *ours])
    assert len(set(colours.values())) == len(ours) + len(others)
    assert scheme_colours([]) == {name: colours[name] for name in ours}


def test_a_dozen_more_schemes_differ_by_more_than_a_shade():
    colours = scheme_colours([*(f"mine:gain={n}" for n in range(9)), "fixed:10", "fixed:20"])
    pairs = itertools.combinations((bytes.fromhex(each[1:]) for each in colours.values()), 2)
    assert min(math.dist(*pair) for pair in pairs) > 40


def test_flows_differ_from_each_other_and_from_the_schemes_beside_them():
    schemes = list(scheme_colours([]).values())
    assert len(set(series_colours(64))) == 64
    assert len({*series_colours(64, beside=schemes), *schemes}) == 64 + len(schemes)
