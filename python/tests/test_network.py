import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import auv_gym
import gymnasium
import pytest
from support import IDS, SERVER_COMMAND, Server, assert_same, run_script


def started(server):
    env = auv_gym.Env("AuvDepth-v0", server=server)
    env.reset()
    return env


def test_auv_server_is_the_default_and_the_argument_wins(monkeypatch, address):
    with Server("--max-pool-envs", "2") as small:
        monkeypatch.setenv("AUV_SERVER", small.address)
        with pytest.raises(auv_gym.LimitError):
            gymnasium.make_vec("AuvDepth-v0", 3)
        assert [gymnasium.make_vec("AuvDepth-v0", 3, server=server).num_envs for server in (address, "")] == [3, 3]


def test_address_forms(address, tmp_path):
    with Server(listen=f"unix:{tmp_path}/socket"):
        for server in (address, f"http://{address}", f"unix:{tmp_path}/socket"):
            assert [spec["id"] for spec in auv_gym.list_environments(server)] == IDS


def test_tls_needs_the_right_token(monkeypatch, tmp_path):
    subprocess.run([SERVER_COMMAND, "credentials", tmp_path], check=True)
    monkeypatch.setenv("AUV_CA", str(tmp_path / "cert.pem"))
    with Server("--credentials", tmp_path) as server:
        with pytest.raises(auv_gym.AuthenticationError, match="AUV_TOKEN"):
            started(server.address)
        monkeypatch.setenv("AUV_TOKEN", "wrong")
        with pytest.raises(auv_gym.AuthenticationError):
            started(server.address)
        monkeypatch.setenv("AUV_TOKEN", (tmp_path / "token").read_text().strip())
        for address in (server.address, f"https://{server.address}"):
            assert_same(started(address).step([0.5]), started("").step([0.5]))


def test_waits_for_a_server_that_is_starting(tmp_path):
    address = f"unix:{tmp_path}/socket"
    with ThreadPoolExecutor() as threads:
        connecting = threads.submit(started, address)
        time.sleep(0.2)
        with Server(listen=address):
            assert connecting.result().render_state()["step"] == 0


def test_no_server():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(auv_gym.ServerUnreachableError, match=f"{address}.*auv-server"):
            gymnasium.make("AuvDepth-v0", server=address)


def test_a_killed_server_is_never_silently_replaced(own_server):
    env = started(own_server.address)
    own_server.process.kill()
    own_server.process.wait()
    with Server(listen=own_server.address):
        for call in (lambda: env.step([0.0]), env.reset):
            with pytest.raises(auv_gym.ServerLostError, match=own_server.address):
                call()
    env.close()


def test_a_frozen_server_raises_while_other_threads_run(own_server):
    env = started(own_server.address)
    own_server.freeze()
    with ThreadPoolExecutor() as threads:
        # Whichever step is second runs during the first, and finds the environment in use.
        errors = [step.exception() for step in [threads.submit(env.step, [0.0]) for _ in range(2)]]
    assert {type(error) for error in errors} == {auv_gym.ServerLostError, RuntimeError}
    assert any("in use by another call" in str(error) for error in errors)


@pytest.fixture
def ctrl_c():
    """A shell starts background jobs with SIGINT ignored, and Python then installs no handler."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_interrupts_a_step_whose_late_reply_is_then_discarded(own_server, ctrl_c):
    env = started(own_server.address)
    local = started("")
    own_server.freeze()
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    # A step that waited until it gave the server up could not go on below.
    with pytest.raises(KeyboardInterrupt):
        env.step([1.0])
    own_server.process.send_signal(signal.SIGCONT)
    local.step([1.0])
    assert_same(env.step([-1.0]), local.step([-1.0]))


def test_exits_quietly_without_close(address):
    script = """
        import sys, threading, time, gymnasium
        def fly():
            envs = gymnasium.make_vec("auv_gym:AuvDepth-v0", 2, server=sys.argv[1])
            envs.reset()
            flying.set()
            while True:
                envs.step([0.0, 0.0])
        env = gymnasium.make("auv_gym:AuvDepth-v0", server=sys.argv[1])
        env.reset()
        flying = threading.Event()
        threading.Thread(target=fly, daemon=True).start()
        flying.wait()
    """
    assert run_script(script, address).stderr == ""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_server_command_answers_its_probe_and_stops_cleanly(own_server, stop):
    assert subprocess.run([SERVER_COMMAND, "check", "--server", own_server.address]).returncode == 0
    own_server.process.send_signal(stop)
    assert own_server.process.wait(timeout=20) == 0
    assert "Traceback" not in own_server.output()
