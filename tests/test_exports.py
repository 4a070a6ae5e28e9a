"""Real compilers, onnxruntime and OpenCV 4 run what `export` writes, and act as the policy does."""

import json
import re
import shutil
import subprocess
import zlib
from pathlib import Path

import auv_gym
import numpy as np
import onnx
import pytest
import safetensors.numpy
import tomllib
from agent import agent, brief, finish, refusal, start

from benches import exported
from benches.exported import Flight, Header, OnnxRuntime, OnSensors, OpenCv, metadata

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/stored"
RECIPES = re.search(r"one of: (.*)", agent("train", "--help"))[1].split(", ")
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Wconversion", "-Wshadow", "-Werror"]
EPISODES = 4


class Exports:
    def __init__(self, run, folder):
        self.policy = auv_gym.load(run, server="")
        self.plain, self.model, self.header = folder / "plain.onnx", folder / "onboard.onnx", folder / "policy.h"
        agent("export", run, "--onnx", self.plain)
        agent("export", run, "--onnx", self.model, "--onboard", "--c", self.header)

    def onboard(self):
        return [Header(self.header), OnnxRuntime(self.model), OpenCv(self.model)]

    def check(self):
        flight = Flight.of(self.policy, EPISODES)
        for runtime in (OnnxRuntime, OpenCv):
            assert flight.largest_error(runtime(self.plain)) <= 1e-4
        for export in self.onboard():
            controller = OnSensors(export, self.policy, self.model)
            assert flight.largest_error(controller) <= 1e-4
            closed_loop = exported.fly(controller, self.policy, EPISODES)
            assert closed_loop.means == pytest.approx(flight.result.means, rel=1e-3, abs=1e-4)

        for model in (self.plain, self.model):
            onnx.checker.check_model(model, full_check=True)
        described = metadata(self.model)
        assert described == metadata(self.plain)
        assert described["step_seconds"] == self.policy.task["step_seconds"]
        assert all(
            one["name"] and one["unit"] and one["meaning"] for one in described["sensors"] + described["actions"]
        )
        for sensor in described["sensors"]:
            low, high = np.float32(sensor["training_range"])
            assert np.float32(sensor["low"]) <= low <= high <= np.float32(sensor["high"])
        self.check_header()
        return flight

    def check_header(self):
        output = self.header.with_name("checked.o")
        for compiler in (["gcc", "-std=c99"], ["g++", "-std=c++11", "-x", "c++"]):
            exported.compile_header(self.header, output, *compiler, "-O1", "-c", *WARNINGS)
        exported.compile_header(self.header, output, *exported.ZIG, "cc", *exported.CORTEX_M4, "-Os", "-c", *WARNINGS)
        # Nothing is left to link but the copying and clearing of arrays, which a compiler supplies itself.
        needed = subprocess.run(["nm", "--undefined-only", "-j", output], capture_output=True, text=True, check=True)
        assert all(re.fullmatch(r"__aeabi_(mem|unwind)\w+", name) for name in needed.stdout.split())


def train(folder, recipe, *settings):
    agent("train", recipe, *brief(recipe), *(f"--set={setting}" for setting in settings), "--out", folder / "run")
    return Exports(folder / "run", folder)


@pytest.fixture(scope="module")
def at_sea(tmp_path_factory):
    """A run of release 0.1.0, with an integral and past actions."""
    return Exports(STORED / "v1-depth-sea-finished", tmp_path_factory.mktemp("at-sea"))


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipes_exports_act_as_its_policy(tmp_path, recipe):
    train(tmp_path, recipe).check()


@pytest.mark.parametrize("name", ["v1-depth-sea-finished", "v1-sonar-sea-finished", "v1-terrain-finished"])
def test_a_run_of_the_first_release_is_exported(tmp_path, name):
    exports = Exports(STORED / name, tmp_path)
    assert exports.check().actions.std() > 0.01
    assert list(OnnxRuntime(exports.plain).input_shapes) == ["obs"]
    assert OnnxRuntime(exports.plain).outputs == ["action"]


@pytest.mark.parametrize("env_id", ["AuvTerrain-v0", "AuvSonarSea-v0", "AuvStation-v0"])
def test_memory_history_integrals_and_past_actions_work_together(tmp_path, env_id):
    is_discrete = env_id == "AuvSonarSea-v0"
    # A barely trained policy tumbles a hovering vehicle, and a long tumble magnifies rounding without bound.
    steps = 40 if env_id == "AuvStation-v0" else 150
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f"""
        env_id = "{env_id}"
        algorithm = "ppo"
        env = {{ history = 3, action_history = 3, max_episode_steps = {steps} }}
        ppo = {{ memory = true, memory_size = 5, actor_hidden = [12], rate = 0.03 }}
    """)
    exports = train(tmp_path, recipe, *([] if is_discrete else ["env.error_integral_seconds=4"]))
    flight = exports.check()
    assert flight.actions.std() > 0.01
    plain = OnnxRuntime(exports.plain)
    assert plain.input_shapes == {"obs": flight.observations.shape[2], "state": 5}
    assert plain.outputs == ["action", "next_state"]
    for runtime in (plain, OnnxRuntime(exports.model)):
        runtime.reset(1)
        assert runtime(np.zeros((1, next(iter(runtime.input_shapes.values()))))).dtype == (
            np.int64 if is_discrete else np.float32
        )


def test_a_nan_repeats_the_last_reading_and_infinity_is_the_bound(tmp_path):
    exports = Exports(STORED / "v1-terrain-finished", tmp_path)
    sensors = metadata(exports.model)["sensors"]
    low, high = (np.float32([sensor[end] for sensor in sensors]) for end in ("low", "high"))
    random = np.random.default_rng(1)
    faulty = random.uniform(*np.transpose([sensor["training_range"] for sensor in sensors]), (60, 8, len(sensors)))
    for value, chance in [(np.inf, 0.002), (-np.inf, 0.002), (3e38, 0.002), (np.nan, 0.2), (-np.nan, 0.1)]:
        faulty[random.random(faulty.shape) < chance] = value
    faulty[:, 0] = np.nan
    mended = []
    last = np.float32(["beam" in sensor for sensor in sensors])
    for frame in faulty:
        last = np.where(np.isnan(frame), last, frame).clip(low, high)
        mended.append(last)

    for export in [*exports.onboard(), Header(exports.header, "-ffast-math", "-nostartfiles")]:
        runs = []
        for frames in (faulty, mended):
            export.reset(8)
            runs.append([export(frame) for frame in frames])
        assert (np.abs(runs[0]) <= 1).all() and np.std(runs[0]) > 0.1
        np.testing.assert_array_equal(*runs)


def test_the_metadata_gives_signs_ranges_and_what_an_action_of_one_does(at_sea):
    described = metadata(at_sea.model)
    sensors = {sensor["name"]: sensor for sensor in described["sensors"]}
    assert list(sensors) == ["depth_error", "pitch", "vx", "vy", "pitch_rate", "fin", "climb_rate", "target_depth"]
    assert [feature["name"] for feature in described["observation"]] == at_sea.policy.observation_names
    assert (sensors["pitch"]["unit"], sensors["pitch"]["meaning"]) == ("rad", "positive nose up")
    assert sensors["target_depth"]["training_range"] == pytest.approx([3, 30], abs=0.5)
    (action,) = described["actions"]
    assert action["meaning"] == "1 asks for an angle of 0.2374 rad (13.6 deg), which pitches the nose down"
    header = at_sea.header.read_text()
    assert all(one["meaning"] in header for one in [action, *sensors.values()])
    assert "#define AUV_SENSOR_CLIMB_RATE 6\n" in header


def test_the_header_alone_compiles_with_no_warning(at_sea):
    for language, standard in [("c", "c99"), ("c++", "c++98"), ("c++", "c++20")]:
        for compiler in (["gcc"], [*exported.ZIG, "cc"]):
            command = [*compiler, "-x", language, f"-std={standard}", *WARNINGS, "-c", at_sea.header]
            subprocess.run([*command, "-o", at_sea.header.with_name("alone.o")], check=True)


def test_the_headers_own_functions_are_as_exact_as_a_float(at_sea, tmp_path):
    source = tmp_path / "functions.c"
    source.write_text(f"""
        #include <math.h>
        #include <stdio.h>
        #include "{at_sea.header}"
        int main(void) {{
            double worst = 0;
            for (float x = 1e-20f; x < 1e18f; x *= 1.0001f) {{
                worst = fmax(worst, fabs(auv_policy_asinh(-x) / asinh(-x) - 1));
                worst = fmax(worst, fabs(auv_policy_tanh(-x) / tanh(-x) - 1));
                worst = fmax(worst, fabs(auv_policy_sigmoid(x) - 1 / (1 + exp(-x))));
            }}
            printf("%g", worst);
        }}
    """)
    subprocess.run(["cc", "-O2", source, "-lm", "-o", tmp_path / "functions"], check=True)
    assert 0 < float(subprocess.check_output(tmp_path / "functions")) < 5e-7


def test_a_users_text_stays_text_in_c(tmp_path):
    exports = train(tmp_path, "depth")
    path = tmp_path / "run/policy.safetensors"
    arrays = safetensors.numpy.load_file(path)
    interface = json.loads(arrays["interface"].tobytes())
    texts = ["*/\n#error out\n/*", "a??/\n#error out", "ends in \\", "\u202e深度\r\0", "a b", "a-b"]
    for sensor, text in zip(interface["sensors"], texts, strict=True):
        sensor.update(name=text, unit=text, meaning=text)
    arrays["interface"] = np.frombuffer(json.dumps(interface).encode(), np.uint8)
    del arrays["checksum"]
    summed = b"".join(name.encode() + arrays[name].tobytes() for name in sorted(arrays))
    safetensors.numpy.save_file(arrays | {"checksum": np.uint32([zlib.crc32(summed)])}, path, {"auv_format": "1"})

    agent("export", tmp_path / "run", "--onnx", exports.model, "--onboard", "--c", exports.header)
    assert [sensor["name"] for sensor in metadata(exports.model)["sensors"]] == texts
    assert exports.header.read_bytes().isascii()
    assert "#define AUV_SENSOR_A_B 4\n" in exports.header.read_text()
    exports.check_header()


def test_a_run_whose_environment_is_now_refused_still_gives_its_network(tmp_path):
    run = shutil.copytree(STORED / "v1-depth-sea-finished", tmp_path / "run")
    config = run / "config.toml"
    assert "band" not in tomllib.loads(config.read_text())["env"]
    config.write_text(config.read_text().replace("[env]", "[env]\nband = -1", 1))
    assert "band" in finish(start("export", run, "--onnx", tmp_path / "plain.onnx"))[1]
    assert OnnxRuntime(tmp_path / "plain.onnx").outputs == ["action"]
    assert "sensors" in refusal("export", run, "--c", tmp_path / "policy.h")
    assert not (tmp_path / "policy.h").exists()


def test_an_export_needs_a_file_of_its_own(tmp_path):
    run = STORED / "v1-depth-finished"
    assert "--onnx" in refusal("export", run, "--onboard", status=2)
    assert "two outputs" in refusal("export", run, "--onnx", tmp_path / "same", "--c", tmp_path / "same")
