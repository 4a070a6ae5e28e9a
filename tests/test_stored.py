"""Work of every stored format must keep opening. The folders in stored/ are never edited or made anew."""

import json
import shutil
from pathlib import Path

import pytest
from agent import agent, finish, start, summary

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("run", sorted(STORED.glob("*-finished")), ids=lambda run: run.name)
def test_a_finished_run_gives_its_recorded_results(run):
    measured = json.loads(agent("eval", run, "--json"))
    recorded = summary(run)["eval"]
    assert {name: measured[name] for name in recorded} == pytest.approx(recorded, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("run", sorted(STORED.glob("*-stopped")), ids=lambda run: run.name)
def test_a_stopped_run_continues_from_its_checkpoint(tmp_path, run):
    copy = shutil.copytree(run, tmp_path / "run")
    assert "Continuing from the checkpoint" in finish(start("train", "--resume", copy))[1]
    assert (copy / "episodes.csv").read_text().startswith((run / "episodes.csv").read_text())
    assert summary(copy)["env_steps"] == 20_000
