"""Real onnxruntime, OpenCV 4 and TensorBoard read what the agent writes."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import tomllib
from agent import agent, rows, short
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

RECIPES = Path(__file__).parents[1] / "agents/recipes"


@pytest.mark.parametrize("recipe", sorted(path.stem for path in RECIPES.glob("*.toml")))
def test_onnxruntime_and_opencv_act_as_the_agent_does(tmp_path, recipe):
    run, model, steps = tmp_path / "run", tmp_path / "policy.onnx", tmp_path / "steps.csv"
    brief = [
        "steps=12000",
        "test_episodes=1",
        "validation.episodes=1",
        "validation.period_steps=12000",
        "wide_test=null",
    ]
    algorithm = tomllib.loads((RECIPES / f"{recipe}.toml").read_text())["algorithm"]
    brief.append(f"{algorithm}.learning_starts=10000")
    agent("train", recipe, *(f"--set={setting}" for setting in brief), "--out", run)
    agent("export", run, "--onnx", model)
    agent("eval", run, "--episodes", 4, "--csv", steps)
    onnx.checker.check_model(model, full_check=True)

    table = rows(steps)
    pairs = [(before, after) for before, after in pairwise(table) if after["step"] != "0"]
    seen = np.array([[row[name] for name in row if name.startswith("obs_")] for row, _ in pairs], np.float32)
    taken = np.array([[row[name] for name in row if name.startswith("action")] for _, row in pairs], np.float64)
    (actions,) = onnxruntime.InferenceSession(model).run(["action"], {"obs": seen})
    if "action" in table[0]:
        np.testing.assert_array_equal(actions, taken[:, 0].astype(np.int64), strict=True)
    else:
        assert actions.dtype == np.float32 and actions.shape == taken.shape
        np.testing.assert_allclose(actions, taken, rtol=0, atol=1e-5)

    network = cv2.dnn.readNetFromONNX(str(model))
    for batch in (1, 50):
        network.setInput(seen[:batch])
        np.testing.assert_allclose(network.forward().reshape(batch, -1), taken[:batch], rtol=0, atol=1e-5)


@pytest.mark.parametrize(("recipe", "loss"), [("depth", "critic_loss"), ("sonar", "loss")])
def test_tensorboard_reads_the_events(tmp_path, recipe, loss):
    agent("train", *short(recipe), "--out", tmp_path)
    events = EventAccumulator(str(tmp_path)).Reload()
    assert {f"training/{loss}", "training/return"} <= set(events.Tags()["scalars"])
    for metric in ("return", "success_rate"):
        logged = [(int(row["env_steps"]), np.float32(row[metric])) for row in rows(tmp_path / "validation.csv")]
        assert [(point.step, point.value) for point in events.Scalars(f"validation/{metric}")] == logged
