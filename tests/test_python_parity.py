"""Python gives the very numbers and files of the command line."""

import json
import shutil
from pathlib import Path

import auv_gym
import pytest
from agent import agent, server, short

STORED = Path(__file__).parent / "stored"
GAINS = Path(__file__).parents[1] / "control/gains/pid-AuvTerrain-v0.toml"


@pytest.fixture(scope="module", params=["in_process", "served"])
def address(request):
    if request.param == "in_process":
        yield ""
    else:
        # So tight that the episodes are flown in several batches.
        with server("127.0.0.1:0", "--max-pool-envs=16") as process:
            yield process.address


@pytest.mark.parametrize(
    ("name", "env_id"),
    [
        ("pid", "AuvDepthSea-v0"),
        ("vfh", None),
        (GAINS, None),
        (STORED / "v1-sonar-finished", None),
        (STORED / "v1-navigate-3d-finished/last-policy.safetensors", "AuvNavigate3d-v0"),
    ],
)
def test_evaluate_gives_the_bits_of_eval(address, name, env_id):
    options = ["--episodes=21", "--seed=5", "--set=env.action_delay=1", *([f"--env={env_id}"] if env_id else [])]
    expected = json.loads(agent("eval", name, "--json", *options))
    keys = {"episodes": 21, "seed": 5, "action_delay": 1, "server": address}
    loaded = auv_gym.load(name, env_id, action_delay=1, server=address)

    class ThroughPython:
        __call__ = staticmethod(loaded)
        reset = staticmethod(loaded.reset)

    assert auv_gym.evaluate(name, env_id, **keys).means == expected
    assert auv_gym.evaluate(loaded, **keys).means == expected
    assert auv_gym.evaluate(ThroughPython(), loaded.task["id"], **loaded.task["config"] | keys).means == expected


def test_a_run_takes_its_own_count_of_episodes_and_its_last_policy_on_request():
    run = STORED / "v1-depth-sea-finished"
    assert auv_gym.evaluate(run, server="").means == json.loads(agent("eval", run, "--json"))
    last = auv_gym.load(run, last=True, server="")
    assert auv_gym.evaluate(last, server="").means == json.loads(agent("eval", run, "--json", "--last"))


def test_compare_gives_the_tables_of_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "v1-depth-sea-finished", "run")
    text = agent("compare", "pid", "run", "--episodes=30", "--csv=command.csv", "--latex=command.tex")
    controllers = {"pid": auv_gym.load("pid", "AuvDepthSea-v0", server=""), "run": "run"}
    table = auv_gym.compare(controllers, episodes=30, server="", csv="python.csv", latex="python.tex")
    assert str(table) == text
    for kind in ("csv", "tex"):
        assert Path(f"python.{kind}").read_text() == Path(f"command.{kind}").read_text()
    expected = json.loads(agent("compare", "pid", "run", "--episodes=30", "--json"))["subjects"][1]["differences"]
    assert list(table.differences["run"]["return"]) == [expected["return"]["mean"], *expected["return"]["interval"]]


def test_a_folder_of_seeds_is_one_entry_and_runs_that_are_named_apart_are_two(tmp_path):
    agent("train", *short("sonar"), "--seeds=2", "--out", tmp_path / "seeds")
    first, second = sorted(tmp_path.glob("seeds/seed*"))
    table = auv_gym.compare({"both": tmp_path / "seeds", "one": first, "other": second}, episodes=20, server="")
    assert list(table.means) == ["both", "one", "other"]
    assert table.means["both"]["return"] == pytest.approx(
        (table["one"].means["return"] + table["other"].means["return"]) / 2
    )
    with pytest.raises(auv_gym.InvalidArgumentError, match="2 runs"):
        auv_gym.evaluate(tmp_path / "seeds", server="")
