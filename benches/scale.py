"""The figures of docs/operations.md: many clients, many environments, vanishing clients, and health under load.

The server and its clients run on separate hosts (network namespaces), with TLS, a token and the default limits.
Needs root, a release build and the Python package. `python -m benches.scale` takes about five minutes.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE, Popen

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from lab import SERVER, Host, Network, Server, eventually

PAPER_IDS = ["AuvDepth-v0", "AuvSonarSingle-v0", "AuvSonarTen-v0", "AuvSonar-v0"]

# Opens its pools at once, each from its own thread and on its own connection, steps them, and then holds them.
CLIENTS = """
import auv_gym, gymnasium, resource, sys, time
from concurrent.futures import ThreadPoolExecutor
env_id, clients, num_envs, steps = sys.argv[1], *map(int, sys.argv[2:])
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
def play(env):
    actions = env.action_space.sample()
    env.reset(seed=0)
    for _ in range(steps):
        env.step(actions)
with ThreadPoolExecutor(clients) as threads:
    envs = list(threads.map(lambda _: gymnasium.make_vec(env_id, num_envs=num_envs), range(clients)))
    began = time.perf_counter()
    list(threads.map(play, envs))
print(clients * num_envs * steps / (time.perf_counter() - began), flush=True)
time.sleep(3600)
"""

# Finds the most environments that the server allows under a config, and steps them for ever.
LARGEST = """
import auv_gym, bisect, gymnasium, json, sys, time
def make(num_envs):
    try:
        return gymnasium.make_vec("AuvSonar-v0", num_envs=num_envs, **json.loads(sys.argv[1]))
    except auv_gym.LimitError:
        return None
env = make(bisect.bisect(range(1, 1 << 20), False, key=lambda num_envs: make(num_envs) is None))
env.reset(seed=0)
actions, began = env.action_space.sample(), time.perf_counter()
env.step(actions)
print(env.num_envs, time.perf_counter() - began, flush=True)
while True:
    env.step(actions)
"""


def start_clients(host: Host, server: Server, *arguments: object) -> tuple[Popen[str], float]:
    process = host.start(sys.executable, "-c", CLIENTS, *arguments, env=server.env, stdout=PIPE)
    return process, float(process.stdout.readline())


def footprint(server: Server) -> str:
    files = len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))
    return f"{server.status('VmRSS') / 1024:.1f} MiB, {server.status('Threads')} threads, {files} files"


def clients(server: Server, host: Host) -> None:
    process, rate = start_clients(host, server, "AuvSonar-v0", 1000, 1, 100)
    print(f"{server.pools()} clients at once: {rate:,.0f} steps/s together, server at {footprint(server)}")
    process.kill()


def environments(server: Server, host: Host) -> None:
    for env_id in PAPER_IDS:
        server.stop()
        server.start()
        before = server.status("VmRSS")
        process, _ = start_clients(host, server, env_id, 1, 100_000, 50)
        peak, estimate = (server.status("VmHWM") - before) * 1024, server.metric("auv_pool_memory_bytes")
        print(f"100,000 of {env_id}: {peak / 1e5:.0f} bytes each at the peak, estimated as {estimate / 1e5:.0f}")
        process.kill()


def vanishing(server: Server, host: Host) -> None:
    print(f"before any connection: {footprint(server)}")
    for round_ in range(10):
        process, _ = start_clients(host, server, PAPER_IDS[round_ % 4], 1000, 16, 2)
        assert server.pools() == 1000
        ending, began = "a dropped link" if round_ % 2 else "kill -9", time.monotonic()
        if round_ % 2:
            host.cut_off()
        process.kill()
        eventually(lambda: time.sleep(0.5) or server.pools() == 0)
        seconds = time.monotonic() - began
        host.plug_in()
        time.sleep(3)
        print(f"{round_ + 1},000 connections, ended by {ending}: no pool after {seconds:.0f} s, {footprint(server)}")


def health(server: Server, host: Host) -> None:
    crowd = [[index % 30 / 6, 5 + index // 30 / 15, 0.1] for index in range(900)]
    for limit, config in [
        ("environments", "{}"),
        ("message size", '{"beams": 1024}'),
        ("work", f'{{"beams": 256, "obstacles": {crowd}}}'),
    ]:
        process = host.start(sys.executable, "-c", LARGEST, config, env=server.env, stdout=PIPE)
        num_envs, seconds = process.stdout.readline().split()
        waits = []
        for _ in range(200):
            began = time.perf_counter()
            host.run(SERVER, "check", env=server.env).check_returncode()
            waits.append((time.perf_counter() - began) * 1000)
        assert process.poll() is None
        print(
            f"largest pool by {limit} ({num_envs} environments, {float(seconds):.2f} s a step): the whole of "
            f"`auv-server check` takes {statistics.median(waits):.0f} ms, at worst {max(waits):.0f} ms"
        )
        process.kill()


PARTS = {part.__name__: part for part in (clients, environments, vanishing, health)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    for name in parser.parse_args().only or PARTS:
        with Network() as (server_host, client_host), tempfile.TemporaryDirectory() as folder:
            PARTS[name](Server(server_host, folder), client_host)
