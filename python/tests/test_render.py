import auv_gym
import gymnasium
import moviepy
import numpy as np
import pygame
import pytest
from support import IDS, assert_same, run_script

TRAIL = (0xD5, 0x5E, 0x00)


def trail_pixels(frame):
    return int((np.abs(frame.astype(int) - TRAIL).max(axis=2) < 30).sum())


def test_render_state_is_the_true_state(server):
    env = gymnasium.make("AuvSonarSingle-v0", server=server)
    env.reset()
    env.step(2)
    state = env.unwrapped.render_state()
    assert (state["view"], state["step"], state["time"], state["target"]) == ("top", 1, 1.0, None)
    assert state["pose"]["x"] == pytest.approx(0.5**0.5)
    assert state["obstacles"] == [{"x": 60, "y": 60, "radius": 5}] and len(state["beams"]) == 7


@pytest.mark.parametrize(("env_id", "action"), [("AuvDepth-v0", [0.5]), ("AuvSonar-v0", 2)])
@pytest.mark.parametrize("drawn_every", [7, 1000])
def test_the_trail_is_whole_however_seldom_it_is_drawn(env_id, action, drawn_every, server):
    always, seldom = (gymnasium.make(env_id, render_mode="rgb_array", server=where) for where in (None, server))
    assert_same(seldom.reset(seed=1), always.reset(seed=1))
    first = always.render()
    for step in range(1, 17):
        assert_same(seldom.step(action), always.step(action))
        frame = always.render()
        if step % drawn_every == 0:
            assert_same(seldom.render(), frame)
    assert_same(seldom.render(), frame)
    assert trail_pixels(frame) > trail_pixels(first) + 10
    seldom.reset(seed=1)
    assert_same(seldom.render(), first)


@pytest.mark.parametrize("env_id", IDS)
def test_a_late_first_frame_is_the_frame_of_a_watched_episode(env_id):
    watched, late = (gymnasium.make(env_id, render_mode="rgb_array") for _ in range(2))
    watched.reset(seed=0), late.reset(seed=0)
    watched.action_space.seed(0)
    first = watched.render()
    for _ in range(5):
        action = watched.action_space.sample()
        watched.step(action), late.step(action)
    assert_same(late.render(), watched.render())
    assert (late.render() != first).any()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("size", [1, 2])
def test_vector_frames_match_sync_vector_env_across_episodes(mode, size):
    options = {"render_mode": "rgb_array", "max_episode_steps": 9}
    ours = gymnasium.make_vec("AuvSonar-v0", size, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec("AuvSonar-v0", size, "sync", {"autoreset_mode": mode}, **options)
    ours.reset(seed=0), theirs.reset(seed=0)
    for _ in range(20):
        assert_same(ours.render(), theirs.render())
        ours.step([2] * size), theirs.step([2] * size)


@pytest.mark.parametrize("env_id", IDS)
def test_record_video(env_id, tmp_path):
    env = gymnasium.make(env_id, render_mode="rgb_array", max_episode_steps=5)
    with gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recorder:
        recorder.reset(seed=0)
        for _ in range(5):
            recorder.step(env.action_space.sample())
        last = env.render()
    fps = env.metadata["render_fps"]
    (path,) = tmp_path.glob("videos/*.mp4")
    with moviepy.VideoFileClip(path) as video:
        assert (video.fps, video.duration) == (fps, pytest.approx(6 / fps, abs=0.01))
        assert np.abs(video.get_frame(5 / fps).astype(int) - last).mean() < 5


def test_the_window_shows_each_step_and_outlives_another_environment():
    shown, other, drawn = (auv_gym.Env("AuvDepth-v0", render_mode=mode) for mode in ("human", "human", "rgb_array"))
    shown.reset(), other.reset(), drawn.reset()
    other.close()
    shown.step([1.0]), drawn.step([1.0])
    assert_same(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), drawn.render())
    assert shown.render() is None
    shown.close()
    assert pygame.display.get_surface() is None


def test_only_the_window_needs_pygame():
    script = """
        import sys, gymnasium
        sys.modules["pygame"] = None
        env = gymnasium.make("auv_gym:AuvDepth-v0", render_mode="rgb_array")
        env.reset()
        print(env.render().shape)
        try:
            gymnasium.make("AuvDepth-v0", render_mode="human").reset()
        except gymnasium.error.DependencyNotInstalled as error:
            print(error)
    """
    assert run_script(script).stdout == '(400, 800, 3)\nrender_mode="human" needs pygame: pip install pygame-ce\n'
