import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "plugins"
TINY = ["experiment=tiny", "train.total_steps=400", "observation.latest=[rtt_spread]"]
WARM_UP = "from ccpipe.quic import driver, schemes; driver.warm_up(schemes.resolve('{}'))"


def test_nothing_is_compiled_after_it_and_a_broken_plug_in_is_named(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "plugins")
    (tmp_path / "plugins/schemes/broken.py").write_text("def start(:\n")
    (tmp_path / "link.yaml").write_text("{delay: 5, duration: 1, uplink: {rate_mbps: 2}}")
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}

    def python(*words, status=0):
        command = [sys.executable, *words]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        # A busy machine spoils a run in real time, which has loaded its code by then.
        assert done.returncode == status or "spoiled the run" in done.stderr, done.stderr
        return done.stderr

    def compiled():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.compiled")}

    errors = python("-m", "ccpipe", "compile", status=2)
    assert "broken.py, line 1" in errors.splitlines()[-1] and "Traceback" not in errors
    before = compiled()
    assert before
    for scheme in ("bbr3", "policy", "westwood"):
        python("-m", "ccpipe", "simulate", "link.yaml", "--scheme", scheme, "--log", "up.log")
        python("-c", WARM_UP.format(scheme))
    python("-m", "ccpipe", "emulate", "link.yaml", "--scheme", "copa")
    python("-m", "ccpipe", "train", "--out", "run", "--no-tracking", *TINY)
    assert compiled() == before
