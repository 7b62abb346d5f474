import subprocess
import sys

import pytest

from ccpipe._base.locations import project_template

NAMES = ("Snakefile", "dvc.yaml")
OWN_RULE = '\n\nrule mine:\n    shell:\n        "true"\n\n\ninclude: "workflow/rules/mine.smk"\n'


@pytest.fixture
def old(release_file, tmp_path):
    """A working folder of version 0.1."""
    for name in NAMES:
        (tmp_path / name).write_bytes(release_file(name))
    return tmp_path


@pytest.mark.parametrize("own", ["", OWN_RULE])
def test_it_gives_todays_files_with_the_users_own_rules(ccpipe, old, own):
    stages = (old / "dvc.yaml").read_text().replace("ccpipe.stages.data", "ccpipe.workflow")
    with (old / "Snakefile").open("a") as file:
        file.write(own)
    assert "Renewed Snakefile and dvc.yaml" in ccpipe("renew", old)[1]
    assert "up to date" in ccpipe("renew", old)[1]
    todays = {"Snakefile": (project_template() / "Snakefile").read_text() + own, "dvc.yaml": stages}
    assert {path.name: path.read_text() for path in old.iterdir()} == todays


def test_a_line_that_cannot_be_renewed_is_named_and_nothing_changes(ccpipe, old):
    with (old / "dvc.yaml").open("a") as file:
        file.write("  mine:\n    cmd: python -m ccpipe.stages.plot\n")
    before = [(old / name).read_text() for name in NAMES]
    status, _, errors = ccpipe("renew", old)
    assert status == 2 and "ccpipe.stages.plot" in errors
    assert [(old / name).read_text() for name in NAMES] == before


def test_a_folder_that_is_not_renewed_is_told_the_command(old):
    command = [sys.executable, "-m", "ccpipe.stages.data"]
    done = subprocess.run(command, cwd=old, capture_output=True, text=True)
    assert done.stderr.count("\n") == 1 and "run `ccpipe renew`" in done.stderr
