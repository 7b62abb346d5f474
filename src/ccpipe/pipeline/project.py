"""Makes a new working folder: its settings and starter traces, under Git and DVC."""

import shutil
import tempfile
from pathlib import Path

from ccpipe._base.locations import project_template
from ccpipe.errors import InputError, RunError
from ccpipe.pipeline.config.layout import TRACES
from ccpipe.pipeline.provenance.data import REMOTE_IN_GIT, dvc, seal_remote_in_git
from ccpipe.pipeline.provenance.versions import git
from ccpipe.traces.generate.starter import write_starter_traces

# The rules are not among these: the Snakefile includes those that are installed.
_COPIED = ("Snakefile", "profiles", "config", "dvc.yaml", ".gitignore")
_DVC_CONFIG = f"""\
[core]
    analytics = false
    check_update = false
    remote = {REMOTE_IN_GIT.name}
# It holds the starter traces, for a fresh clone. Git ignores all else that is pushed there, so
# to share or back up your own: dvc remote add --default NAME URL
['remote "{REMOTE_IN_GIT.name}"']
    url = {REMOTE_IN_GIT.name}
"""


def make_project(folder: Path) -> None:
    """The folder is filled whole or not at all."""
    require_empty(folder)
    if not shutil.which("git"):
        raise InputError("git is not on the PATH; install it")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for part in _COPIED:
            source = project_template() / part
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, scratch / part)
        _git(scratch, "init")
        add_starter_traces(scratch)
        dvc("commit", "--force", "dvc.yaml", folder=scratch)  # or the first `dvc repro` adds a lock
        _git(scratch, "add", "--all")
        has_name = all(git("-C", name, "config", key) for key in ("user.name", "user.email"))
        author = [] if has_name else ["-c", "user.name=ccpipe", "-c", "user.email="]
        _git(scratch, *author, "commit", "--message", "Start a ccpipe project")
        folder.mkdir(parents=True, exist_ok=True)
        for made in scratch.iterdir():
            shutil.move(made, folder)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists, and is not an empty folder; name a new one")


def add_starter_traces(folder: Path) -> None:
    """Sets DVC up in a Git repository, with the starter traces in the remote that Git tracks."""
    dvc("init", folder=folder)
    (folder / ".dvc" / "config").write_text(_DVC_CONFIG)
    write_starter_traces(folder / TRACES)
    dvc("add", str(TRACES), folder=folder)
    dvc("push", "traces.dvc", folder=folder)
    _git(folder, "add", "--force", str(REMOTE_IN_GIT))
    seal_remote_in_git(folder)


def _git(folder: Path, *arguments: str) -> None:
    if git("-C", str(folder), *arguments) is None:
        raise RunError(f"`git {' '.join(arguments)}` failed; check your Git config")
