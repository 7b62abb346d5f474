"""Programs that follow the latest release's manual run with today's code.

Builds and trainings are made tiny, or only planned. What CHANGELOG.md lists as gone is left out.
"""

import importlib
import json
import re
import shlex

import pytest
import yaml

from ccpipe import load_scenario
from ccpipe.cli import COMMANDS
from ccpipe.pipeline.config.compose import load_config

pytestmark = pytest.mark.slow


@pytest.fixture
def blocks(latest):
    def find(page, *languages):
        text = (latest / "docs" / f"{page}.md").read_text()
        found = re.findall(rf"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL)
        return [_commands(block) if kind == "console" else block for kind, block in found]

    return find


def _commands(session):
    return "".join(re.findall(r"^\$ (.*\n)", session, re.MULTILINE))


def test_every_command_takes_its_options(latest, blocks, ccpipe, monkeypatch):
    for module in COMMANDS.values():
        monkeypatch.setattr(importlib.import_module(f"ccpipe.cli.{module}"), "run", lambda _: 0)
    pages = [page.stem for page in (latest / "docs").glob("*.md")]
    text = "".join(block for page in pages for block in blocks(page, "sh", "console"))
    # Lines with brackets in capitals show a command's form.
    lines = re.findall(r"^(?:sudo )?ccpipe (?!.*\[(?:--|RUN))(.*)", text, re.MULTILINE)
    assert len(lines) > 40
    for line in lines:
        assert ccpipe(*shlex.split(line.replace("SEED", "1"), comments=True))[0] == 0, line


def test_every_experiment_and_option_of_a_group_is_there(latest):
    config = latest / "config"
    files = [file for file in config.glob("*/*.yaml") if file.parent.name != "scenarios"]
    for file in files:
        if file.stem.startswith(("v0", "ablation")):  # CHANGELOG.md has their upgrade steps
            continue
        override = f"{file.parent.name}={file.stem}"
        # mvfst-rl's observations go with its actions and rewards.
        recipe = [f"experiment={file.stem}"] * override.startswith("observation=mvfst")
        assert load_config([*recipe, override]).points, override


def test_its_settings_and_scenarios_load(blocks, tmp_path):
    for block in blocks("scenarios", "yaml"):
        assert len(load_scenario(yaml.safe_load(block)).flows) == 2
    for block in blocks("report", "yaml"):
        [(key, value)] = yaml.safe_load(block).items()
        text = re.sub(r'"(\w+)": ', r"\1: ", json.dumps(value).replace('"copa:delay": ', "copa: "))
        assert getattr(load_config([f"{key}={text}"]).build, key)


def test_its_python_runs(blocks, latest, shell, tmp_path):
    api, gym, *_ = blocks("extending", "python")
    start = "from aioquic.quic.configuration import *; configuration = QuicConfiguration()\n"
    (tmp_path / "all.py").write_text(api + gym + start + blocks("quic", "python")[0])
    assert "policy" in shell("python all.py")
    assert "score after" in shell(f"python {latest}/examples/train_with_sb3.py 1")


def test_its_plugins_run(blocks, latest, shell, tmp_path):
    halver, toolkit, parameters = blocks("extending", "python")[2:5]
    shell(f"cp -rL {latest}/examples/plugins . && mv plugins/schemes/{{vivace,mine}}.py")
    (tmp_path / "plugins/schemes/halver.py").write_text(halver + parameters)
    remembering = halver.split("def on_ack")[0] + toolkit + "def on_ack(state, window, signals):\n"
    remembering += "    remember(state, signals)\ndef on_loss(state, window, signals):\n    pass\n"
    (tmp_path / "plugins/schemes/remembering.py").write_text(remembering)
    for scheme in ("halver:bold", "remembering", "mine:delay_weight=90", "westwood"):
        run = json.loads(shell(f"ccpipe simulate buffer_bdp --scheme {scheme} --json"))
        assert run["utilisation"] > 0.1, scheme


def test_its_exports_and_comparisons_run(blocks, shell, tmp_path):
    deploying = blocks("deploy", "sh")
    shell(blocks("policy-file", "sh")[0] + deploying[2] + deploying[1].splitlines()[0])
    assert all((tmp_path / name).exists() for name in ("exported", "src/ccpipe.h", "ccpipe-linux"))
    assert "score" in shell(blocks("compare", "console")[0])


def test_its_tutorial_runs(blocks, shell, tmp_path):
    script = "".join(blocks("tutorial", "sh")).replace("quick", "tiny")
    shell(script.replace("--config experiment=tiny \\", "--dry-run --config experiment=tiny \\"))
    assert (tmp_path / "paper.tar.gz").is_file()


def test_its_walk_plans_a_build_for_ones_own_network(blocks, shell, tmp_path):
    intervals = [
        {"sum": {"seconds": 0.1, "bytes": 30_000 + 997 * (n**2 % 17)}} for n in range(3000)
    ]
    (tmp_path / "home.json").write_text(json.dumps({"start": {}, "intervals": intervals}))
    script = "".join(blocks("own-network", "sh")[:4]).replace("snakemake", "snakemake --dry-run")
    assert "rule train" in shell(script)
