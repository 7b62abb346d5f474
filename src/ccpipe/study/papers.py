"""A paper's file: a scenario, and under `published` its citation and the figures that it gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from ccpipe._base.files import read_yaml
from ccpipe._base.locations import config_folder, project_template
from ccpipe._base.schema import KeyProblem, Settings, parse
from ccpipe.errors import InputError, suggest
from ccpipe.scenario.grid import Grid
from ccpipe.scenario.load import load_grid, resolve_grid

MAX_POINTS = 20
MAX_SCHEMES = 8
KEY = "published"
Measure = Literal[
    "throughput_mbps",  # of the first flow under test, as the link counts bytes
    "goodput_mbps",  # the same in TCP's payload, 1,448 of each 1,504 bytes
    "link_mbps",  # what left the bottleneck, before any random loss
    "window_packets",  # what that flow sends in the RTT of an empty path
    "median_rtt_ms",  # that RTT, plus the median over each 100 ms of the bottleneck's queueing
    "share_percent",  # its part of what all long flows got
    "jain",  # of all flows
]
_Figure = Annotated[float, Field(gt=0)] | None


class Miss(Settings):
    """Why a scheme differs from the paper, `at` some points or else at any.

    `control` puts the cause to the test: our scheme runs again with these keys of the scenario
    changed, named as in a grid, or with another `scheme`.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    scheme: str
    at: tuple[str, ...] = ()
    cause: str = Field(min_length=1)
    control: dict[str, Any] = Field(default_factory=dict)


class Published(Settings):
    """`points` names the grid's points, in order. Each scheme has a figure, or null, for each."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    citation: str = Field(min_length=1)
    read_in: str = ""
    assumed: str = ""
    metric: Measure
    axis: str
    points: tuple[str, ...] = Field(min_length=1, max_length=MAX_POINTS)
    figures: dict[str, tuple[_Figure, ...]] = Field(min_length=1, max_length=MAX_SCHEMES)
    misses: tuple[Miss, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.points)) < len(self.points):
            raise KeyProblem("points", "has a name twice; give each point its own")
        for scheme, figures in self.figures.items():
            if len(figures) != len(self.points) or not any(figures):
                raise KeyProblem(
                    f"figures.{scheme}",
                    f"should list {len(self.points)}, one for each point; write null for a gap",
                )
        for number, miss in enumerate(self.misses):
            named = {"scheme": ([miss.scheme], self.figures), "at": (miss.at, self.points)}
            for key, (names, known) in named.items():
                if unknown := next((name for name in names if name not in known), None):
                    problem = f"{unknown} has no figure; {suggest(unknown, known)}"
                    raise KeyProblem(f"misses.{number}.{key}", problem)
        return self

    def miss(self, scheme: str, point: str) -> Miss | None:
        own = (miss for miss in self.misses if miss.scheme == scheme)
        return next((miss for miss in own if not miss.at or point in miss.at), None)


@dataclass(frozen=True)
class Paper:
    grid: Grid
    published: Published

    @property
    def title(self) -> str:
        return self.grid.points[0].scenario.desc or self.grid.name

    def controlled(self, miss: Miss) -> tuple[Grid, str]:
        """The grid and the scheme of its control."""
        job, changes = self.grid.job, dict(miss.control)
        scheme, keys = str(changes.pop("scheme", miss.scheme)), job.get("grid") or {}
        if varied := next((key for key in changes if key in keys), None):
            raise InputError(
                f"{KEY}: misses: control: the grid varies {varied}; change another key"
            )
        keys = {**keys, **{key: [value] for key, value in changes.items()}}
        return resolve_grid({**job, "grid": keys}, self.grid.path, self.grid.name), scheme


def find_paper(reference: str) -> Path:
    """A file, or a name in config/scenarios/papers/: the working folder's, or else ccpipe's."""
    folders = [top / "scenarios/papers" for top in (config_folder(), project_template() / "config")]
    for path in (*(folder / f"{reference}.yaml" for folder in folders), Path(reference)):
        if path.is_file():
            return path
    known = sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
    raise InputError(
        f"config: papers: {reference} is no paper or file; {suggest(reference, known)}"
    )


def load_paper(path: Path) -> Paper:
    grid, document = load_grid(path), read_yaml(path)
    if KEY not in document:
        raise InputError(f"{path}: {KEY}: is missing; add it, with the citation and the figures")
    published = parse(Published, document[KEY], f"{path}: {KEY}")
    if len(published.points) != len(grid.points):
        raise InputError(
            f"{path}: {KEY}: points: names {len(published.points)}, "
            f"but the scenario has {len(grid.points)}; name each point of its grid"
        )
    return Paper(grid, published)
