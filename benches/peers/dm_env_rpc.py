"""An environment that does nothing, served and called with the dm-env-rpc package."""

import contextlib
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.queues import SimpleQueue

import grpc
import numpy as np
from dm_env_rpc.v1 import dm_env_adaptor, dm_env_rpc_pb2_grpc, spec_manager
from dm_env_rpc.v1 import dm_env_rpc_pb2 as messages
from dm_env_rpc.v1.connection import Connection

from benches.timing import Meter, rate_of

# The shapes of AuvDepth-v0, with no flags or infos.
SPECS = messages.ActionObservationSpecs(
    actions={1: messages.TensorSpec(name="action", shape=[1], dtype=messages.FLOAT)},
    observations={
        1: messages.TensorSpec(name="state", shape=[6], dtype=messages.FLOAT),
        2: messages.TensorSpec(name="reward", dtype=messages.DOUBLE),
    },
)


class Trivial(dm_env_rpc_pb2_grpc.EnvironmentServicer):
    """Reads each action, and answers with zeros for ever."""

    def Process(
        self, requests: Iterator[messages.EnvironmentRequest], context: grpc.ServicerContext
    ) -> Iterator[messages.EnvironmentResponse]:
        actions, observations = spec_manager.SpecManager(SPECS.actions), spec_manager.SpecManager(SPECS.observations)
        state = np.zeros(6, np.float32)
        for request in requests:
            if request.HasField("join_world"):
                yield messages.EnvironmentResponse(join_world=messages.JoinWorldResponse(specs=SPECS))
                continue
            actions.unpack(request.step.actions)
            packed = observations.pack({"state": state, "reward": 0.0})
            yield messages.EnvironmentResponse(step=messages.StepResponse(state=messages.RUNNING, observations=packed))


def serve(ports: "SimpleQueue[int]") -> None:
    server = grpc.server(ThreadPoolExecutor(max_workers=1))
    dm_env_rpc_pb2_grpc.add_EnvironmentServicer_to_server(Trivial(), server)
    ports.put(server.add_insecure_port("127.0.0.1:0"))
    server.start()
    server.wait_for_termination()


@contextlib.contextmanager
def single_steps() -> Iterator[Meter]:
    """Arrays in and arrays out, through the package's `DmEnvAdaptor`, with the server in a process of its own."""
    processes = multiprocessing.get_context("spawn")
    ports = processes.SimpleQueue()
    server = processes.Process(target=serve, args=[ports], daemon=True)
    server.start()
    try:
        with grpc.insecure_channel(f"127.0.0.1:{ports.get()}") as channel:
            grpc.channel_ready_future(channel).result(timeout=30)
            connection = Connection(channel)
            specs = connection.send(messages.JoinWorldRequest()).specs
            # Flat names spare it some work at each step.
            env = dm_env_adaptor.DmEnvAdaptor(connection, specs, nested_tensors=False)
            action = {"action": np.zeros(1, np.float32)}
            yield rate_of(lambda: env.step(action))
    finally:
        server.kill()
        server.join()
