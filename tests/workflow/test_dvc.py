import gzip
import hashlib
import json
from pathlib import Path

import pytest
import yaml

from ccpipe.traces.generate.starter import write_starter_traces

ROOT = Path(__file__).resolve().parents[2]


def _stored(md5):
    content = (ROOT / ".dvc/in-git/files/md5" / md5[:2] / md5[2:]).read_bytes()
    assert hashlib.md5(content).hexdigest() == md5.removesuffix(".dir")
    return content


def test_the_committed_remote_holds_every_starter_trace(tmp_path):
    pointer = yaml.safe_load((ROOT / "traces.dvc").read_text())["outs"][0]
    stored = {item["relpath"]: _stored(item["md5"]) for item in json.loads(_stored(pointer["md5"]))}
    write_starter_traces(tmp_path)
    assert set(stored) == {path.name for path in tmp_path.iterdir()}
    for name, content in stored.items():
        unpack = gzip.decompress if name.endswith(".gz") else bytes
        assert unpack(content) == unpack((tmp_path / name).read_bytes())


@pytest.mark.slow
def test_dvc_repro_in_a_fresh_clone_gives_the_same_summary(built, tmp_path):
    clone = built.clone(tmp_path / "clone")
    assert not (clone / "traces").exists()
    clone.run("dvc", "repro")
    summary = "results/summary.csv"
    assert (clone / summary).read_bytes() == (built / summary).read_bytes()
    assert "score.cubic" in clone.run("dvc", "metrics", "show").stdout
    assert clone.run("git", "status", "--porcelain").stdout == ""
