"""Real servers with credentials, and separate hosts to put them and their clients on."""

import os
import signal
import subprocess
import time
from pathlib import Path

from agent import BINARIES, ENVIRONMENT

SERVER = str(BINARIES / "auv-server")
AGENT = str(BINARIES / "auv-agent")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return value


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


class Host:
    """This machine. It kills what it started when it is closed."""

    address = "127.0.0.1"
    prefix = ()

    def __init__(self):
        self.processes = []

    def start(self, *command, env=(), **options):
        process = subprocess.Popen(
            [*self.prefix, *map(str, command)], env=ENVIRONMENT | dict(env), text=True, **options
        )
        self.processes.append(process)
        return process

    def run(self, *command, env=()):
        process = self.start(*command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate(timeout=300)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()


class Namespace(Host):
    """A host with a network of its own, and one cable to a switch."""

    def __init__(self, name, number, switch):
        super().__init__()
        self.switch = switch
        self.port = f"port{number}"
        self.address = f"192.0.2.{number}"
        self.prefix = ("ip", "netns", "exec", name)
        ip("-n", switch, "link", "add", self.port, "up", "type", "veth", "peer", "name", "eth0", "netns", name)
        ip("-n", name, "address", "add", f"{self.address}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            ip("-n", name, "link", "set", device, "up")
        self.plug_in()

    def plug_in(self):
        ip("-n", self.switch, "link", "set", self.port, "master", "bridge0")

    def cut_off(self):
        """Its packets vanish at the switch, and neither end is told."""
        ip("-n", self.switch, "link", "set", self.port, "nomaster")


class Network:
    """A server's host and a client's, which can reach nothing but each other. Needs root."""

    def __enter__(self):
        self.names = [f"auv-{os.getpid()}-{role}" for role in ("switch", "server", "client")]
        for name in self.names:
            ip("netns", "add", name)
        ip("-n", self.names[0], "link", "add", "bridge0", "up", "type", "bridge")
        self.hosts = [Namespace(self.names[number], number, self.names[0]) for number in (1, 2)]
        return self.hosts

    def __exit__(self, *_):
        for host in self.hosts:
            host.__exit__()
        for name in self.names:
            ip("netns", "delete", name)


class Server:
    """An auv-server with TLS and a token. `env` is what its clients need."""

    def __init__(self, host, folder, *flags):
        self.host = host
        self.folder = Path(folder)
        self.flags = flags
        self.address = f"{host.address}:0"
        host.run(SERVER, "credentials", folder, "--host", host.address).check_returncode()
        self.token = (self.folder / "token").read_text().strip()
        self.log = self.folder / "log"
        self.start()
        self.env = {"AUV_SERVER": self.address, "AUV_CA": str(self.folder / "cert.pem"), "AUV_TOKEN": self.token}

    def start(self):
        with self.log.open("w") as log:
            command = [SERVER, "--listen", self.address, "--credentials", self.folder, *self.flags]
            self.process = self.host.start(*command, stderr=log)
        self.address = eventually(
            lambda: self.log.read_text().partition("listening on ")[2].rpartition("\n")[0]
        ).split()[0]

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait(5)

    def get(self, path):
        # The header comes from the environment, so that no process has the token among its arguments.
        script = 'echo "authorization: Bearer $AUV_TOKEN" | curl -fsS --noproxy "*" --cacert "$AUV_CA" -H @- "$0"'
        response = self.host.run("sh", "-c", script, f"https://{self.address}{path}", env=self.env)
        response.check_returncode()
        return response.stdout

    def metric(self, name):
        return sum(int(line.split()[1]) for line in self.get("/metrics").splitlines() if line.startswith(name))

    def pools(self):
        return self.metric("auv_pools ")

    def status(self, field):
        """A number from /proc: Threads, or VmRSS in KiB."""
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition(f"\n{field}:")[2].split()[0])
