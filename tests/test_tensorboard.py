"""Real TensorBoard reads what the agent writes."""

import numpy as np
import pytest
from agent import agent, rows, short
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


@pytest.mark.parametrize(("recipe", "loss"), [("depth", "critic_loss"), ("sonar", "loss")])
def test_tensorboard_reads_the_events(tmp_path, recipe, loss):
    agent("train", *short(recipe), "--out", tmp_path)
    events = EventAccumulator(str(tmp_path)).Reload()
    assert {f"training/{loss}", "training/return"} <= set(events.Tags()["scalars"])
    for metric in ("return", "success_rate"):
        logged = [(int(row["env_steps"]), np.float32(row[metric])) for row in rows(tmp_path / "validation.csv")]
        assert [(point.step, point.value) for point in events.Scalars(f"validation/{metric}")] == logged
