import copy
import pickle
from pathlib import Path

import auv_gym
import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from support import IDS, assert_fresh, assert_same, run_script, varied


def fly(env, actions, seed=3):
    results = [env.reset(seed=seed)]
    for action in actions:
        results.append(env.step(action))
        if any(results[-1][2:4]):
            results.append(env.reset())
    return results


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", IDS)
def test_passes_gymnasiums_checker(env_id, server):
    with gymnasium.make(f"auv_gym:{env_id}", server=server) as env:
        check_env(env.unwrapped)


def test_three_lines_give_a_result_without_importing_torch():
    script = """
        import sys, gymnasium
        env = gymnasium.make("auv_gym:AuvDepth-v0", target_depth=8.0)
        print(env.reset()[0][0], "torch" in sys.modules, "pygame" in sys.modules)
    """
    assert run_script(script).stdout == "8.0 False False\n"


@pytest.mark.parametrize("env_id", IDS)
def test_a_server_gives_the_same_bits_as_this_process(env_id, address):
    here, there = (gymnasium.make(env_id, server=server, **varied(env_id)) for server in (None, address))
    here.action_space.seed(0)
    actions = [here.action_space.sample() for _ in range(100)]
    assert_same(fly(there, actions), fly(here, actions))


@pytest.mark.parametrize("env_id", IDS)
def test_results_are_plain_and_fresh(env_id):
    env = gymnasium.make(env_id)
    started, *steps = fly(env, [env.action_space.sample()] * 2)
    assert_fresh(started, steps)
    assert [type(value) for value in steps[0]] == [np.ndarray, float, bool, bool, dict]
    for info in (started[1], steps[0][4]):
        assert info.keys() == started[1].keys() and "episode" not in info
        assert type(info["is_success"]) is bool and {type(value) for value in info.values()} <= {bool, float}


def test_seeding():
    def maps(*seeds):
        env = auv_gym.Env("AuvSonar-v0")
        return [(env.reset(seed=seed), env.render_state()["obstacles"])[1] for seed in seeds]

    assert maps(0, None) == maps(0, None)
    assert maps(None) != maps(None)
    assert len({str(one) for one in maps(0, None, 1, 2**32, 2**64 - 1)}) == 5
    assert maps(np.uint64(7)) == maps(7)
    assert maps(2**64) == maps(2**64) != maps(0)
    for seed in (-1, 1.5):
        with pytest.raises(auv_gym.InvalidArgumentError, match="seed"):
            maps(seed)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_np_random_and_its_seed_are_obeyed(make):
    env = make("AuvDepthSea-v0")
    unseeded = env.reset()
    assert_same(env.reset(seed=env.np_random_seed), unseeded)

    def episodes(seed):
        env.unwrapped.np_random = np.random.default_rng(seed)
        return [env.reset()[0].tolist() for _ in range(2)]

    first, second = episodes(0)
    assert first != second and [first, second] == episodes(0) != episodes(1)


def test_a_long_seed_gives_a_vector_environment_what_it_gives_single_ones():
    ours, theirs = (gymnasium.make_vec("AuvDepthSea-v0", 3, mode) for mode in ("vector_entry_point", "sync"))
    assert_same(ours.reset(seed=2**64 - 2), theirs.reset(seed=2**64 - 2))


def test_a_changed_file_changes_neither_a_reopened_environment_nor_a_copy(server, tmp_path):
    path = tmp_path / "map.csv"
    path.write_text("x,y,radius\n30,30,5\n")
    env = auv_gym.Env("AuvSonar-v0", server=server, obstacles=path)
    path.write_text("x,y,radius\n60,60,1\n")
    env.close()
    for same in (env, copy.deepcopy(env)):
        same.reset()
        assert same.render_state()["obstacles"] == [{"x": 30, "y": 30, "radius": 5}]


@pytest.mark.parametrize("env_id", IDS)
def test_a_copy_made_with_every_key_is_the_same(env_id):
    env = auv_gym.VectorEnv(env_id, **auv_gym.VectorEnv(env_id).task["config"])
    assert copy.deepcopy(env).task == env.task


def test_a_spec_with_paths_numpy_values_and_enums_can_be_stored():
    config = {"observation": Path("paper"), "target_depth": np.array([2, 9]), "autoreset_mode": AutoresetMode.SAME_STEP}
    envs = gymnasium.make_vec("AuvDepth-v0", 2, **config)
    again = gymnasium.make_vec(EnvSpec.from_json(envs.spec.to_json()))
    assert (again.task, again.num_envs, again.autoreset_mode) == (envs.task, 2, AutoresetMode.SAME_STEP)


def test_components_have_roles():
    roles = [component["role"] for component in auv_gym.Env("AuvSonar-v0").task["observations"]]
    assert roles == ["beam"] * 7 + [None]


def test_a_reset_reopens_a_closed_environment_and_keeps_it_repeatable(server):
    def next_map(seed):
        env = auv_gym.Env("AuvSonar-v0", server=server)
        env.reset(seed=seed)
        env.close()
        env.reset()
        return env.render_state()["obstacles"]

    assert next_map(0) == next_map(0) != next_map(1)


@pytest.mark.parametrize(
    ("env_id", "forms"),
    [
        ("AuvDepth-v0", [1, 1.0, [1.0], (1,), np.float32(1), np.array(1.0), np.ones(1, "f4"), np.ones(1, "i8")]),
        ("AuvDepth-v0", [[0.5], np.array([[0.5, 9.0]])[:, 0], np.array([0.5], ">f8"), np.array([[0.5]], "f2")]),
        ("AuvDepth-v0", [[1.0], [1e30]]),
        ("AuvSonar-v0", [4, 4.0, [4], np.int64(4), np.uint8(4), np.array(4), np.array([4], "i4")]),
    ],
)
def test_an_action_may_take_many_forms(env_id, forms):
    env = auv_gym.Env(env_id)
    assert fly(env, forms[:1])[1][0].tolist() != fly(env, [0])[1][0].tolist()
    for form in forms:
        assert_same(fly(env, [form]), fly(env, forms[:1]))


@pytest.mark.parametrize(("limit", "expected"), [(None, 1000), (7, 7), (1500, 1500)])
def test_make_and_make_vec_keep_the_same_time_limit(limit, expected):
    env = gymnasium.make("AuvDepth-v0", max_episode_steps=limit)
    envs = gymnasium.make_vec("AuvDepth-v0", max_episode_steps=limit)
    env.reset(), envs.reset()
    ending = [False] * (expected - 1) + [True]
    assert [env.step([0.0])[3] for _ in ending] == ending
    assert [envs.step([[0.0]])[3][0] for _ in ending] == ending


def test_minus_one_lifts_the_time_limit():
    envs = gymnasium.make_vec("AuvDepth-v0", max_episode_steps=-1)
    envs.reset()
    assert not any(envs.step([[0.0]])[3][0] for _ in range(1100))


def test_reset_takes_a_start_state_and_ignores_other_options():
    env = auv_gym.Env("AuvSonarTen-v0")
    assert [component["name"] for component in env.task["start_state"]] == ["x", "y", "heading"]
    env.reset(options={"start_state": (3, 4, 0.5), "from_a_wrapper": object()})
    pose = env.render_state()["pose"]
    assert (pose["x"], pose["y"], pose["heading"]) == (3, 4, 0.5)


def test_config_takes_numpy_values_and_shapes_the_spaces():
    env = auv_gym.Env("AuvSonar-v0", beams=np.int64(11), turns_deg=(-5, 5), obstacles=np.array([[9.0, 8.0, 2.0]]))
    assert (env.observation_space.shape, env.action_space.n) == ((12,), 2)
    assert env.task["config"]["obstacles"] == [[9, 8, 2]]


def test_a_path_in_the_config_is_passed_on_as_text():
    assert auv_gym.Env("AuvDepth-v0", observation=Path("paper")).task["config"]["observation"] == "paper"


def test_copies_are_rebuilt_from_the_arguments(server):
    env = gymnasium.make("AuvDepth-v0", server=server, target_depth=8.0)
    copies = [
        pickle.loads(pickle.dumps(env)),
        copy.deepcopy(env),
        gymnasium.make(EnvSpec.from_json(env.spec.to_json())),
    ]
    expected = fly(env, [[0.3]] * 3)
    env.close()
    for rebuilt in copies:
        assert rebuilt.spec.kwargs["target_depth"] == 8.0
        assert_same(fly(rebuilt, [[0.3]] * 3), expected)


def test_a_snapshot_moves_an_episode_and_its_random_stream(address):
    here, there = auv_gym.Env("AuvSonar-v0"), auv_gym.Env("AuvSonar-v0", server=address)
    observation, *_, info = fly(here, [1, 2, 3])[-1]
    assert_same(there.restore(here.snapshot()), (observation, info))
    assert_same(fly(there, [0, 4] * 50, seed=None), fly(here, [0, 4] * 50, seed=None))
