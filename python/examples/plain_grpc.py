"""Flies one dive with nothing but grpcio and the .proto files, as a client in any language would.

Generate the stubs first, at the root of the repository:

    pip install grpcio-tools
    mkdir stubs
    python -m grpc_tools.protoc -I proto --python_out=stubs --grpc_python_out=stubs proto/auv/v1/*.proto
    PYTHONPATH=stubs python python/examples/plain_grpc.py
"""

import argparse

import grpc
from auv.v1 import gym_pb2, gym_pb2_grpc

parser = argparse.ArgumentParser(description="Flies one dive over plain gRPC.")
parser.add_argument("--server", default="127.0.0.1:50051")
args = parser.parse_args()

# Left to itself, grpcio sends even loopback calls to http_proxy, and gives a Unix socket an invalid authority.
options = [("grpc.enable_http_proxy", 0)]
if args.server.startswith("unix:"):
    options.append(("grpc.default_authority", "localhost"))

with grpc.insecure_channel(args.server, options) as channel:
    gym = gym_pb2_grpc.GymStub(channel)
    make = gym_pb2.MakeRequest(env_id="AuvDepth-v0")
    make.config.update({"target_depth": 8.0})
    pool_id = gym.Make(make).pool_id

    observation = gym.Reset(gym_pb2.ResetRequest(pool_id=pool_id, seeds=[0])).observations
    total = 0.0
    truncated = False
    while not truncated:
        # Ask for a pitch that leads to the target, and move the stern plane to get it.
        height, pitch, _, _, pitch_rate, _ = observation
        wanted_pitch = max(-0.5, min(0.5, -0.4 * height))
        fin = 6.0 * (pitch - wanted_pitch) + 4.0 * pitch_rate
        step = gym.Step(gym_pb2.StepRequest(pool_id=pool_id, actions=[fin]))
        observation = step.observations
        truncated = step.truncated[0]
        total += step.rewards[0]

    scene = gym.RenderState(gym_pb2.RenderStateRequest(pool_id=pool_id)).scene
    print(f"depth {-scene.pose.z:.2f} m after {scene.time:.0f} s, return {total:.0f}")
    gym.Close(gym_pb2.CloseRequest(pool_id=pool_id))
