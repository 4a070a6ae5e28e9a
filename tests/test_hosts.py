"""Clients and a server on separate hosts, with TLS and a token, while the server or the link fails."""

import re
import shlex
import signal
import sys
import time
from pathlib import Path
from subprocess import PIPE

import pytest
from agent import result, short
from lab import AGENT, SERVER, Host, Network, Server, eventually

PROMISED_SECONDS = 15
CHANGES = {"steps": 16000, "checkpoint_seconds": 0.05}

STEPPER = """
import auv_gym, gymnasium, time
env = gymnasium.make_vec("AuvSonar-v0", num_envs=4)
env.reset()
print(flush=True)
try:
    while True:
        env.step([2] * 4)
        time.sleep(0.01)
except auv_gym.ServerLostError as error:
    print(error, flush=True)
"""

HOLDER = """
import auv_gym, gymnasium, sys
envs = [gymnasium.make("AuvDepth-v0") for _ in range(20)]
print(flush=True)
sys.stdin.readline()
for env in envs:
    env.reset()
"""

FAULTS = {
    "killed": (lambda server: server.stop(), Server.start),
    "restarted": (lambda server: server.stop(signal.SIGTERM), Server.start),
    "frozen": (
        lambda server: server.process.send_signal(signal.SIGSTOP),
        lambda server: server.process.send_signal(signal.SIGCONT),
    ),
    "cut off": (lambda server: server.host.cut_off(), lambda server: server.host.plug_in()),
}


@pytest.fixture
def hosts():
    with Network() as hosts:
        yield hosts


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with Host() as host:
        for recipe in ("depth", "sonar"):
            host.run(AGENT, "train", *short(recipe, **CHANGES), "--out", folder / recipe).check_returncode()
    return {recipe: result(folder / recipe) for recipe in ("depth", "sonar")}


def start_python(host, script, server):
    process = host.start(sys.executable, "-c", script, env=server.env, stdin=PIPE, stdout=PIPE)
    assert process.stdout.readline() == "\n"
    return process


def start_training(host, server, recipe, run, *flags):
    """Returns the agent, stopped just after its first checkpoint so that it cannot finish before the fault."""
    with run.with_suffix(".log").open("w") as log:
        agent = host.start(AGENT, "train", *short(recipe, **CHANGES), "--out", run, *flags, env=server.env, stderr=log)
    eventually((run / "checkpoint.safetensors").exists)
    agent.send_signal(signal.SIGSTOP)
    return agent


@pytest.mark.parametrize(
    ("fault", "recipe"), [("killed", "depth"), ("restarted", "sonar"), ("frozen", "sonar"), ("cut off", "depth")]
)
def test_every_client_notices_and_the_agent_ends_with_the_same_policy(hosts, tmp_path, undisturbed, fault, recipe):
    server_host, client = hosts
    server = Server(server_host, tmp_path / "credentials")
    run = tmp_path / "run"
    stepper = start_python(client, STEPPER, server)
    agent = start_training(client, server, recipe, run)
    for process in (agent, server.process):
        assert server.token not in Path(f"/proc/{process.pid}/cmdline").read_text()

    cause, mend = FAULTS[fault]
    began = time.monotonic()
    cause(server)
    agent.send_signal(signal.SIGCONT)
    newcomer = client.start(SERVER, "check", env=server.env, stderr=PIPE)
    assert server.address in stepper.stdout.readline()
    assert server.address in newcomer.communicate()[1] and newcomer.returncode == 1
    # A fault that meets a validation while it connects makes the server unreachable, where any other makes it lost.
    noticed = rf"(lost the|cannot reach a) server at {re.escape(server.address)}.*Waiting up to"
    eventually(lambda: re.search(noticed, run.with_suffix(".log").read_text()))
    print(f"{fault}: all had raised after {time.monotonic() - began:.1f} s")
    assert time.monotonic() - began < PROMISED_SECONDS

    mend(server)
    assert agent.wait(120) == 0
    assert result(run) == undisturbed[recipe]
    written = [server.log, run.with_suffix(".log"), *filter(Path.is_file, run.rglob("*"))]
    assert not [path for path in written if server.token.encode() in path.read_bytes()]


def test_an_agent_whose_server_stays_away_prints_the_command_that_resumes(hosts, tmp_path, undisturbed):
    server_host, client = hosts
    server = Server(server_host, tmp_path / "credentials")
    run = tmp_path / "run"
    agent = start_training(client, server, "sonar", run, "--wait-for-server", "1")
    server.stop()
    agent.send_signal(signal.SIGCONT)
    assert agent.wait(30) != 0
    command = shlex.split(run.with_suffix(".log").read_text().partition("auv-agent train")[2].splitlines()[0])
    assert "--resume" in command and server.token not in "".join(command)
    server.start()
    client.run(AGENT, "train", *command, env=server.env).check_returncode()
    assert result(run) == undisturbed["sonar"]


def test_vanished_clients_lose_their_pools_and_paused_ones_keep_them(hosts, tmp_path):
    server = Server(hosts[0], tmp_path, "--keepalive", "3")
    threads = server.status("Threads")
    paused = start_python(hosts[0], HOLDER, server)
    paused.send_signal(signal.SIGSTOP)
    killed, _idle = (start_python(hosts[1], HOLDER, server) for _ in range(2))
    assert server.pools() == 60
    killed.kill()
    eventually(lambda: server.pools() == 40)

    # This one's reply will be on its way when the link goes, so that keepalive probes are never sent.
    start_python(hosts[1], STEPPER, server)
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    hosts[1].cut_off()
    server.process.send_signal(signal.SIGCONT)
    eventually(lambda: server.pools() == 20, seconds=15)
    assert server.metric("auv_vanished_clients_total") == 21

    paused.send_signal(signal.SIGCONT)
    paused.communicate("\n")
    assert paused.returncode == 0
    eventually(lambda: server.pools() == 0 and server.status("Threads") <= threads + 1)


def test_a_token_never_leaves_its_host_in_clear_text(hosts):
    address = f"{hosts[0].address}:50051"
    hosts[0].start(SERVER, "--listen", address, "--insecure")
    use = [sys.executable, "-c", "import auv_gym; auv_gym.list_environments()"]
    assert hosts[1].run(*use, env={"AUV_SERVER": address}).returncode == 0
    for command in (use, [AGENT, "train", "depth", "--out", "/nonexistent/run"]):
        refused = hosts[1].run(*command, env={"AUV_SERVER": address, "AUV_TOKEN": "a-secret"})
        assert refused.returncode != 0 and "clear text" in refused.stderr and "a-secret" not in refused.stderr
