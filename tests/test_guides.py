"""The code of the guides to controllers runs as it is printed, but for shorter training."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from agent import BINARIES, ENVIRONMENT, agent, brief

DOCS = Path(__file__).parents[1] / "docs"


def follow(guide, folder):
    """Saves a guide's C as main.c, runs its commands and then its Python, and returns all that they print."""
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / guide).read_text(), re.DOTALL)
    code = {kind: "".join(text for one, text in blocks if one == kind) for kind in ("sh", "c", "python")}
    (folder / "main.c").write_text(code["c"])
    commands = re.sub(r"auv-agent train (\S+)", lambda found: f"{found[0]} {shlex.join(brief(found[1]))}", code["sh"])
    options = {"cwd": folder, "env": ENVIRONMENT | {"PATH": f"{BINARIES}:{ENVIRONMENT['PATH']}"}, "text": True}
    printed = subprocess.check_output(["bash", "-euc", commands], **options)
    return printed + subprocess.check_output([sys.executable, "-c", code["python"]], **options)


def test_benchmark_your_own_controller(tmp_path):
    printed = follow("your-own-controller.md", tmp_path)
    assert "Differences from pid" in printed
    assert "with integral" in (tmp_path / "comparison.html").read_text()


def test_put_a_policy_on_a_vehicle(tmp_path):
    printed = follow("onboard.md", tmp_path)
    in_c, in_python = map(float, re.findall(r"^stern plane (\S+)$", printed, re.MULTILINE))
    assert in_c != 0 and abs(in_c - in_python) <= 2e-4


def test_the_rust_example_flies_the_episodes_of_compare():
    printed = subprocess.check_output(BINARIES / "examples/own_controller", text=True)
    pid, mine = re.search(r"^return +(\S+) \[.*?\] +(\S+) ", printed, re.MULTILINE).groups()
    assert re.search(rf"^return +{pid}$", agent("eval", "pid", "--env=AuvDepthSea-v0"), re.MULTILINE)
    assert -50 < float(mine) < float(pid)
