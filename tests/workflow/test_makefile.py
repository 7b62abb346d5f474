"""What `make report` asks of Snakemake, for which a script stands in."""

import os
import subprocess
from pathlib import Path

import pytest

from ccpipe.errors import InputError
from ccpipe.pipeline.config.compose import load_config
from ccpipe.pipeline.dag.start import overrides_from

MAKEFILE = Path(__file__).resolve().parents[2] / "Makefile"
BUILD = ["--cores", "all", "results/report.html"]


@pytest.fixture
def make(tmp_path):
    (tmp_path / "snakemake").write_text("#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
    (tmp_path / "snakemake").chmod(0o755)

    def run(*words):
        command = ["make", "-sf", MAKEFILE, f"BIN={tmp_path}", "INSTALLED=", "report", *words]
        only_path = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=tmp_path, env=only_path, capture_output=True, text=True)

    return run


def overrides(done):
    lines = done.stdout.splitlines()
    assert lines[:4] == [*BUILD, "--config"], done.stderr
    return overrides_from(dict(line.split("=", 1) for line in lines[4:]))


def test_with_no_settings_it_builds_the_default(make):
    assert make().stdout.splitlines() == BUILD


def test_plain_overrides_give_the_variant_that_config_does(make):
    plain = make("train.total_steps=2000000", "experiment=quick", "pretrain=oracle")
    config = load_config(overrides(plain))
    settings = config.points[0].settings
    assert (config.experiment, settings.pretrain.scheme) == ("quick", "oracle")
    assert settings.train.total_steps == 2_000_000
    both = "pretrain=oracle train.total_steps=2000000"
    for words in (
        [f"CONFIG=experiment=quick hydra='{both}'"],
        ["experiment=quick", f"hydra={both}"],
    ):
        assert load_config(overrides(make(*words))).variant == config.variant


@pytest.mark.parametrize(
    "word",
    [
        "evaluate.schemes=[cubic, copa:delay,'vegas:alpha=1,2']",
        'report.names={policy: "It\'s  #1, 100%"}',
        "reward.delay_weight=0.2,0.8",
        "+reward.mine=${reward.delay_weight}",
        "experiment=$(shell>ran)",
        "experiment=`>ran`;>ran;*",
    ],
)
def test_a_value_stays_text(make, tmp_path, word):
    assert overrides(make(word)) == [word]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("word", "remedy"), [("experimnt=quick", "experiment"), ("train.total_step=1", "total_steps")]
)
def test_the_build_refuses_a_mistyped_key(make, word, remedy):
    with pytest.raises(InputError, match=f"did you mean.*{remedy}"):
        load_config(overrides(make(word)))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["quick"], "quick: is no target"),
        (["CONFIG=experiment=quick", "seeds=[0]"], "CONFIG can't go with other settings"),
    ],
)
def test_make_refuses_what_it_would_lose_before_it_builds(make, words, cause):
    done = make(*words)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr
