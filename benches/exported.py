"""Runs onboard exports as a vehicle would, with only the exported file, for the tests and for `benches.onboard`."""

import ctypes
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import auv_gym
import cv2
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]

ZIG = [sys.executable, "-m", "ziglang"]
CORTEX_M4 = ["-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m4+vfp4d16sp"]
# Gives the header's functions names that a linker can see.
ENTRY_POINTS = """
void reset(auv_policy_state *states, int count) {
    for (int row = 0; row < count; row++) auv_policy_reset(states + row);
}
void step(auv_policy_state *states, const float *sensors, float *actions, int count) {
    for (int row = 0; row < count; row++)
        auv_policy_step(states + row, sensors + row * AUV_POLICY_SENSOR_COUNT, actions + row * AUV_POLICY_ACTION_COUNT);
}
const int state_bytes = (int)sizeof(auv_policy_state);
const int action_count = AUV_POLICY_ACTION_COUNT;
"""


def metadata(model: Path) -> dict[str, Any]:
    return json.loads({entry.key: entry.value for entry in onnx.load(model).metadata_props}["auv"])


def compile_header(header: Path, output: Path, *command: str) -> Path:
    source = output.with_suffix(".c")
    source.write_text(f'#include "{header.resolve()}"\n{ENTRY_POINTS}')
    subprocess.run([*command, source, "-o", output], check=True)
    return output


class Header:
    def __init__(self, header: Path, *flags: str) -> None:
        # A library that is already loaded would not be read again, so each set of flags gets a file of its own.
        library = header.with_name(f"{header.stem}{''.join(flags)}.so")
        self.library = ctypes.CDLL(str(compile_header(header, library, "cc", "-O2", "-shared", "-fPIC", *flags)))

    def reset(self, count: int) -> None:
        # Memory that was never cleared.
        self.states = np.full((count, ctypes.c_int.in_dll(self.library, "state_bytes").value), 0xFF, np.uint8)
        self.library.reset(self.states.ctypes, count)

    def __call__(self, sensors: Array) -> Array:
        sensors = np.ascontiguousarray(sensors, np.float32)
        actions = np.empty((len(sensors), ctypes.c_int.in_dll(self.library, "action_count").value), np.float32)
        self.library.step(self.states.ctypes, sensors.ctypes, actions.ctypes, len(sensors))
        return actions


class OnnxRuntime:
    """Also takes the plain export, whose first input is the whole observation, and which may have no state."""

    def __init__(self, model: Path) -> None:
        graph = onnx.load(model).graph
        self.input_shapes = {one.name: one.type.tensor_type.shape.dim[1].dim_value for one in graph.input}
        self.outputs = [one.name for one in graph.output]
        self.open(model)

    def open(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model, options)

    def run(self, inputs: dict[str, Array]) -> list[Array]:
        return self.session.run(self.outputs, inputs)

    def reset(self, count: int) -> None:
        self.state = [np.zeros((count, size), np.float32) for size in list(self.input_shapes.values())[1:]]

    def __call__(self, readings: Array) -> Array:
        inputs = [np.ascontiguousarray(readings, np.float32), *self.state]
        actions, *self.state = self.run(dict(zip(self.input_shapes, inputs, strict=True)))
        return actions.reshape(len(readings), -1)


class OpenCv(OnnxRuntime):
    def open(self, model: Path) -> None:
        self.network = cv2.dnn.readNetFromONNX(str(model))

    def run(self, inputs: dict[str, Array]) -> list[Array]:
        for name, values in inputs.items():
            self.network.setInput(values, name)
        return [values.copy() for values in self.network.forward(self.outputs)]


class OnSensors:
    """Lets an onboard export fly in our environments, and shows it only the newest frame."""

    def __init__(self, export: Any, policy: auv_gym.LoadedController, model: Path) -> None:
        self.export = export
        self.reset = export.reset
        self.columns = [policy.observation_names.index(sensor["name"]) for sensor in metadata(model)["sensors"]]

    def __call__(self, observations: Array) -> Array:
        return self.export(observations[:, self.columns])


@dataclass(frozen=True)
class Flight:
    """Whole episodes of a policy. The arrays' axes are the step, the episode and the component."""

    result: auv_gym.Evaluation
    observations: Array
    actions: Array

    @staticmethod
    def of(policy: auv_gym.LoadedController, episodes: int) -> "Flight":
        steps = []

        def record(observations: Array) -> Array:
            steps.append((observations, policy(observations).reshape(episodes, -1)))
            return steps[-1][1]

        policy.reset()
        result = fly(record, policy, episodes)
        return Flight(result, *map(np.array, zip(*steps, strict=True)))

    def largest_error(self, controller: Any) -> float:
        """How far a controller's actions are from the policy's, when it is fed what the policy was."""
        controller.reset(self.actions.shape[1])
        errors = np.abs([controller(observations) for observations in self.observations] - self.actions)
        is_running = np.arange(len(errors))[:, None] < self.result.episodes["steps"]
        return float(errors[is_running].max())


def fly(controller: Any, policy: auv_gym.LoadedController, episodes: int) -> auv_gym.Evaluation:
    """In the policy's own environment."""
    assert policy.task
    return auv_gym.evaluate(controller, policy.task["id"], episodes=episodes, server="", **policy.task["config"])
