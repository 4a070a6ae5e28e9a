"""Unmodified grpcio, with stubs from the released .proto files, against today's server."""

import importlib
import sys
import time
from pathlib import Path

import grpc
import pytest
from agent import server
from grpc_tools import protoc
from lab import Host, Server

RELEASED_PROTOS = Path(__file__).parent / "stored/v1-proto"
RELEASED_IDS = ["Depth", "SonarSingle", "SonarTen", "Sonar", "DepthSea", "Terrain", "SonarSea", "Navigate3d"]
NO_PROXY = [("grpc.enable_http_proxy", 0)]
# Encoded messages of gRPC's health service.
SERVING = b"\x08\x01"
SERVICE_UNKNOWN = b"\x08\x03"
OTHER_SERVICE = b"\x0a\x05other"


@pytest.fixture(scope="module")
def stubs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stubs")
    includes = [f"-I{RELEASED_PROTOS}", f"-I{Path(protoc.__file__).parent / '_proto'}"]
    outputs = [f"--python_out={folder}", f"--grpc_python_out={folder}"]
    assert protoc.main(["protoc", *includes, *outputs, "auv/v1/gym.proto", "auv/v1/scene.proto"]) == 0
    sys.path.insert(0, str(folder))
    yield importlib.import_module("auv.v1.gym_pb2"), importlib.import_module("auv.v1.gym_pb2_grpc").GymStub
    sys.path.remove(str(folder))


@pytest.fixture(scope="module")
def channel():
    with server() as running, grpc.insecure_channel(running.address, NO_PROXY) as channel:
        yield channel


def secure_channel(address, *servers):
    bundle = b"".join((each.folder / "cert.pem").read_bytes() for each in servers)
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(bundle), NO_PROXY)


def check_health(channel):
    return channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60)


@pytest.mark.parametrize("name", RELEASED_IDS)
def test_a_released_client_makes_every_call_and_gets_the_same_on_a_stream(stubs, channel, name):
    pb, stub = stubs
    gym = stub(channel)
    listed = {spec.id: spec for spec in gym.ListEnvironments(pb.ListEnvironmentsRequest()).environments}
    spec = listed[f"Auv{name}-v0"]
    make = pb.MakeRequest(env_id=spec.id, num_envs=2, config=spec.config, autoreset_mode=pb.SAME_STEP)
    actions = [1.0] * 2 * (len(spec.box_actions.components) or 1)

    made = gym.Make(make)
    assert made.spec == spec and made.idle_timeout_seconds == 3600
    pool = {"pool_id": made.pool_id}
    reset = gym.Reset(pb.ResetRequest(seeds=[1, 2], **pool))
    assert len(reset.observations) == 2 * len(spec.observation_space.components)
    assert [column.name for column in reset.infos] == [key.name for key in spec.info_keys]
    snapshot = gym.Snapshot(pb.SnapshotRequest(**pool)).snapshot
    step = gym.Step(pb.StepRequest(actions=actions, **pool))
    scene = gym.RenderState(pb.RenderStateRequest(env=1, **pool)).scene
    assert len(step.rewards) == 2 and scene.step == 1 and scene.time == spec.step_seconds
    assert scene.HasField("target") or scene.seabed or scene.obstacles or scene.spheres
    assert gym.Restore(pb.RestoreRequest(snapshot=snapshot, **pool)) == reset
    gym.Close(pb.CloseRequest(**pool))
    with pytest.raises(grpc.RpcError) as refusal:
        gym.Step(pb.StepRequest(actions=actions, **pool))
    assert refusal.value.code() == grpc.StatusCode.NOT_FOUND

    requests = [
        pb.PlayRequest(make=make),
        pb.PlayRequest(restore=pb.RestoreRequest(snapshot=snapshot)),
        pb.PlayRequest(step=pb.StepRequest()),
        pb.PlayRequest(step=pb.StepRequest(actions=actions)),
    ]
    made, restored, refused, stepped = gym.Play(iter(requests))
    assert (made.make.spec, restored.restore, refused.error.code, stepped.step) == (spec, reset, 3, step)


@pytest.mark.parametrize("name", ["auv.sock", "a/" * 20 + "auv.sock"])
def test_grpcio_calls_over_a_unix_socket(stubs, tmp_path_factory, name):
    pb, stub = stubs
    path = tmp_path_factory.mktemp("unix") / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with server(f"unix:{path}"):
        for address in (f"unix:{path}", f"unix://{path}"):
            with grpc.insecure_channel(address) as channel:
                # The second call takes the authority from HPACK's table.
                pool_id = stub(channel).Make(pb.MakeRequest(env_id="AuvDepth-v0")).pool_id
                assert stub(channel).Reset(pb.ResetRequest(pool_id=pool_id)).observations


def test_compression_is_refused_by_name(stubs, channel):
    pb, stub = stubs
    with pytest.raises(grpc.RpcError, match="no compression") as refusal:
        stub(channel).Step(pb.StepRequest(actions=[0.0] * 1000), compression=grpc.Compression.Gzip)
    assert refusal.value.code() == grpc.StatusCode.UNIMPLEMENTED


def test_each_certificate_of_a_bundle_is_trusted(tmp_path):
    with Host() as host:
        servers = [Server(host, tmp_path / name) for name in "ab"]
        for each in servers:
            with secure_channel(each.address, *servers) as channel:
                assert check_health(channel) == SERVING


def test_health_probes_outlast_the_time_in_which_a_connection_must_show_its_token(channel, tmp_path):
    watch = channel.unary_stream("/grpc.health.v1.Health/Watch")(OTHER_SERVICE)
    assert next(watch) == SERVICE_UNKNOWN
    with Host() as host:
        guarded = Server(host, tmp_path)
        with secure_channel(guarded.address, guarded) as tokenless:
            # Back to back, so that a probe is under way when the server asks the connection to leave.
            end = time.monotonic() + 11
            while time.monotonic() < end:
                assert check_health(tokenless) == SERVING
    assert watch.is_active()
    watch.cancel()
