"""A policy against each target that the shipped one has, as Markdown.

The parts `failures` and `score` run the test links: the audit's sample, with a seed that comes
from the weights' hash, so that they are drawn only once a policy is frozen. `seeds` and `ablation`
run the first of those links. The other parts run development scenarios. `score` needs a C compiler
and Linux's source, and `nginx` runs nginx.py, which needs root. With the defaults, it all takes
about an hour of CPU. The exit status is 1 if a target is missed.
"""

import argparse
import functools
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from shipped import known, sampled, sharing, subject
from targets import Row, report

from ccpipe.audit import REFERENCES
from ccpipe.errors import InputError

RIVALS = ["cubic", "bbr", "bbr3", "vivace", "copa", "copa:delay", "vegas"]
PARTS = (
    "failures",
    "score",
    "seeds",
    "ablation",
    "checklist",
    "faults",
    "sharing",
    "published",
    "field",
    "nginx",
)


def rows(given: argparse.Namespace) -> Iterator[Row]:
    aims = subject.aims(given.policy)
    policy, few = aims[0], min(given.few_links, given.links)
    assert policy.policy
    own_seed = int(policy.policy.metadata["weights_sha256"][:4], 16)
    seed = own_seed if given.seed is None else given.seed
    links = functools.cache(lambda: sampled.Sample(seed, given.links, given.keep))
    for part in given.parts or PARTS:
        print(f"running {part}, with the sample of seed {seed}", file=sys.stderr)
        if part == "failures":
            earlier = [subject.named(each, each) for each in given.earlier]
            yield from sampled.failed(links(), aims, [*REFERENCES, *earlier])
        elif part == "score":
            yield from sampled.scored(links(), few, policy, RIVALS)
        elif part == "seeds" and given.other_seed:
            others = [subject.named(each, each) for each in given.other_seed]
            yield from sampled.compared(links(), few, policy, others, are_seeds=True)
        elif part == "ablation":
            others = list(subject.variants(given.policy))
            yield from sampled.compared(links(), few, policy, others, are_seeds=False)
        elif part in ("checklist", "faults"):
            for aim in aims:
                found = getattr(known, part)(aim)
                yield from (row._replace(figure=f"{aim.name}: {row.figure}") for row in found)
        elif part == "sharing":
            yield from (*sharing.crowds(policy), *sharing.rivals(policy))
        elif part == "published":
            others = [subject.named(each, each) for each in (*given.other_seed, "cubic")]
            yield from known.published([policy, *others])
        elif part == "field":
            yield from known.field(policy, RIVALS)
        elif part == "nginx":
            command = [sys.executable, Path(__file__).with_name("nginx.py"), given.policy]
            status = subprocess.run(command, stdout=sys.stderr, check=False).returncode
            yield Row("nginx.py: its exit status", str(status), "0", status == 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", nargs="?", default="policy", help="by default the shipped one")
    parser.add_argument("--only", dest="parts", nargs="+", choices=PARTS, metavar="PART")
    parser.add_argument("--links", type=int, default=10_000, help="of the part `failures`")
    parser.add_argument("--few-links", type=int, default=2000, help="of the sample's other parts")
    parser.add_argument("--seed", type=int, help="of the sample; 0 to 3 are development links")
    parser.add_argument(
        "--earlier", nargs="+", default=[], help="policy files that count as rivals"
    )
    parser.add_argument(
        "--other-seed", nargs="+", default=[], help="files for `seeds` and `published`"
    )
    parser.add_argument("--keep", type=Path, help="a file that keeps the rivals' runs")
    try:
        sys.exit(report(rows(parser.parse_args())))
    except InputError as error:
        parser.error(str(error))
