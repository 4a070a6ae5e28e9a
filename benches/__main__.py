"""Prints the tables of docs/speed.md, and exits with 1 if a target is missed."""

import argparse
import os
import sys

from benches import comparison, scaling, table
from benches.comparison import Effort


def main() -> int:
    groups, series = table.groups(), scaling.series()
    parser = argparse.ArgumentParser("benches/run", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"table (the default) or some of it: {', '.join(groups)}; scaling or some of it: {', '.join(series)}",
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns that each rival gets (default: 5)")
    parser.add_argument("--seconds", type=float, default=1.0, help="the length of a turn (default: 1)")
    args = parser.parse_args()
    names, effort = set(args.names or ["table"]), Effort(args.rounds, args.seconds)
    if unknown := names - {"table", "scaling", *groups, *series}:
        parser.error(f"unknown names: {', '.join(sorted(unknown))}. See --help")
    if effort.rounds < 1 or not effort.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    # Every row starts its own server.
    for variable in ["AUV_SERVER", "AUV_TOKEN", "AUV_TOKEN_FILE", "AUV_CA"]:
        os.environ.pop(variable, None)

    holds = True
    if chosen_groups := [group for name, group in groups.items() if names & {name, "table"}]:
        print(comparison.HEADING, flush=True)
        holds = all([group(effort) for group in chosen_groups])
    if chosen_series := [one for name, some in series.items() if names & {name, "scaling"} for one in some]:
        print(f"\n{scaling.HEADING}", flush=True)
        for one in chosen_series:
            one.print(effort)
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
