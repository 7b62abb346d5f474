"""Joins the parts in `source/` with those that are generated, into one header."""

import math
import re
from pathlib import Path

import numpy as np

from ccpipe.control import pacer, signals
from ccpipe.control.learned import calm, handlers, probe
from ccpipe.control.learned.observation import feature_function
from ccpipe.control.learned.rules import BackOff
from ccpipe.control.learned.step import STEP
from ccpipe.control.spec import Actions, Features, policy_choice
from ccpipe.errors import InputError
from ccpipe.policy.export.c import layers
from ccpipe.policy.export.c.arithmetic import Kind, Untranslatable, Value, code_as
from ccpipe.policy.export.c.translate import Place, Program
from ccpipe.policy.file import Contents, read_policy

NAME = "ccpipe.h"
SOURCE = Path(__file__).with_name("source")


def files(
    path: Path, puts_throughput_first: bool = False, back_off: BackOff | None = None
) -> dict[str, str]:
    """Of a policy file, by their names. `back_off` serves a policy that has no such rule."""
    contents = read_policy(path)
    rules = contents.actions.rules
    rules = rules.model_copy(update={"back_off": rules.back_off or back_off})
    actions = contents.actions.model_copy(update={"rules": rules})
    try:
        return {NAME: header(contents._replace(actions=actions), puts_throughput_first)}
    except (layers.Unsupported, Untranslatable) as lack:
        raise InputError(f"{path}: {lack}") from None


def header(contents: Contents, puts_throughput_first: bool = False) -> str:
    observation, network = contents.observation, contents.network
    if not network:
        raise layers.Unsupported(
            "its graph has other layers than ccpipe's, so it is code, and C can't be generated "
            "from it; give a policy that ccpipe trained"
        )
    if not isinstance(observation, Features):
        raise layers.Unsupported(
            f"the generated C lacks mvfst-rl's observation (fields: {observation.fields}); "
            "train with features"
        )
    plan, program = layers.Plan(network), _controller(observation, contents.actions)
    sha256 = contents.metadata["weights_sha256"]
    settings = _settings(sha256, contents, puts_throughput_first)
    generated = {
        "policy.h": "\n".join((settings, plan.tables())),
        "layers.h": "\n".join((_observer(observation, program), plan.program())),
        "learned.h": program.text(),
    }

    def part(include: re.Match[str]) -> str:
        return generated.get(include[1]) or (SOURCE / include[1]).read_text()

    return re.sub(r'#include "(.+)"', part, (SOURCE / NAME).read_text())


def _controller(observation: Features, actions: Actions) -> Program:
    """The functions that `source/controller.h` calls."""
    state = np.zeros(1, handlers.STATE)[0]
    handlers.configure(state, policy_choice(observation, actions))
    window, heard = signals.WINDOW, signals.SIGNALS
    structs = {"state": handlers.STATE, "window": window, "signals": heard, "pacer": pacer.PACER}
    # A filter's clock counts steps, which may pass the range of a real.
    program = Program(structs, [state["rules"], state["events"]], ["bucket_start"])
    for name in (
        "start",
        "on_sent",
        "on_ack",
        "on_loss",
        "on_ecn",
        "on_spurious_loss",
        "end_step",
        "pace",
    ):
        program.add(getattr(handlers, name), handlers.STATE, window, heard)
    program.add(handlers.on_first_rtt, handlers.STATE, heard)
    program.add(handlers.prolong, handlers.STATE, heard, Kind.WHOLE)
    program.add(handlers.act, handlers.STATE, window, heard, Kind.REAL, Kind.REAL)
    program.add(pacer.set_rate, pacer.PACER, window, heard)
    return program


def _real(value: Value) -> str:
    return code_as(Kind.REAL, value)


def _settings(weights_sha256: str, contents: Contents, puts_throughput_first: bool) -> str:
    actions = contents.actions
    values = {
        "WEIGHTS_SHA256": f'"{weights_sha256}"',
        "PUTS_THROUGHPUT_FIRST": int(puts_throughput_first),
        "INITIAL_WINDOW": signals.INITIAL_WINDOW_PACKETS,
        "DRAINING": calm.DRAINING,
        "PROBING": probe.PROBING,
        "IS_RECURRENT": int(contents.state_size > 0),
        "CHOICES": len(actions.choices),
        "PICKS_MEAN": int(actions.pick == "mean"),
    }
    lines = [
        "/* The policy's own settings and weights. */\n",
        *(f"#define CP_{name} {value}" for name, value in values.items()),
        "\nstatic const struct { cp_real log_factor, added_packets; } cp_choices[CP_CHOICES] = {",
        *(f"    {{{_real(math.log(by))}, {_real(added)}}}," for by, added in actions.changes),
        "};\n",
    ]
    return "\n".join(lines)


def _observer(observation: Features, program: Program) -> str:
    width = len(observation.per_step)
    past = (observation.history - 1) * width
    places = [*range(width), *range(past + width, observation.size)]
    names = (*observation.per_step, *observation.latest)
    step = [Place(STEP, "step", is_pointer=True)]
    # As if called by `cp_observe`, which is a frame of its own.
    calls = [program.function(feature_function(name), step, (None,)).call(step) for name in names]
    lines = [
        "/* The features of each step of the history, newest first, and then the latest ones. */",
        "CP_APART int cp_observe(struct cp_network *network, struct cp_step *step) {",
        "    CP_GIVEN(network && step);",
        "    int32_t *values = network->values;",
        f"    cp_copy(values + {width}, values, {past});",
        *(
            f"    values[{place}] = cp_round({_real(call)});"
            for place, call in zip(places, calls, strict=True)
        ),
        "    return 0;\n}\n",
    ]
    return "\n".join(lines)
