import os
import re
import socket

import pytest
from support import ROOT, Server, run_python

EXAMPLES = ROOT / "python/examples"


@pytest.mark.parametrize("name", ["sb3_depth.py", "sb3_sonar.py"])
def test_sb3_example_trains_and_evaluates(name, address):
    output = run_python(EXAMPLES / name, "--server", address, "--steps", "1").stdout
    assert re.fullmatch(r"trained for \d{4} steps in \d+ s\nreturn -?\d+, .*success.*\n", output)


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"])
def test_plain_grpc_reaches_its_depth_with_stubs_from_the_proto_alone(listen, tmp_path):
    outputs = [f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"]
    run_python("-m", "grpc_tools.protoc", "-I", ROOT / "proto", *outputs, *(ROOT / "proto").glob("auv/v1/*.proto"))
    with Server(listen=listen.format(tmp_path)) as server, socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        variables |= {"PYTHONPATH": str(tmp_path), "http_proxy": f"http://127.0.0.1:{dead_proxy.getsockname()[1]}"}
        result = run_python(EXAMPLES / "plain_grpc.py", "--server", server.address, env=variables)
    assert float(re.match(r"depth (\S+) m after 100 s", result.stdout)[1]) == pytest.approx(8.0, abs=0.1)


def test_the_manuals_code_runs(address, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert blocks
    variables = os.environ | {"MINARI_DATASETS_PATH": str(tmp_path)}
    run_python("-c", "\n".join(blocks).replace("host:50051", address), cwd=tmp_path, env=variables)
