"""One environment, from Python, over TCP on loopback: auv_gym beside dm-env-rpc.

pip install . dm-env-rpc
python -m benches.one_environment
"""

import argparse

from benches import dm_env_rpc_peer, ours
from benches.timing import Rates, alternate

PEER = "dm-env-rpc"


def measure(rounds: int, seconds: float) -> dict[str, Rates]:
    with (
        ours.served() as address,
        ours.single_steps("AuvDepth-v0", address) as depth,
        ours.single_steps("AuvSonar-v0", address) as sonar,
        dm_env_rpc_peer.single_steps() as peer,
    ):
        return alternate({PEER: peer, "AuvDepth-v0": depth, "AuvSonar-v0": sonar}, rounds, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times one environment over TCP, beside dm-env-rpc.")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each rival in each round")
    args = parser.parse_args()
    results = measure(args.rounds, args.seconds)
    for name, rates in results.items():
        print(f"{name:12} {rates!s:32} {rates.median / results[PEER].median:5.1f} times")


if __name__ == "__main__":
    main()
