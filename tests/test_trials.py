"""Sea trials, replay and identification, as a user runs them."""

import csv
import json
import math
import re
from pathlib import Path

import pytest
import tomllib
from agent import agent, refusal, rows, server

# A figure's panels are SVG elements too, within its own.
FIGURE = '<div class="wide"><svg'
ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "sim/tests/reference/bluerov2-thruster-steps.csv"
STATE = ["x", "y", "z", "roll", "pitch", "yaw", "u", "v", "w", "p", "q", "r"]
# Each has numbers moved by up to 50%, a delay, and a term that its base lacks.
MOVED = {
    "lauv": {
        "delay": 0.13,
        "body": {"zg": 0.014},
        "derivatives": {"Yvdot": -22, "Zwdot": -10, "Xuu": -3.4, "Nr": -6, "Nuudr": -5, "Muuds": -2.5, "Kpdot": -0.1},
    },
    "bluerov2-heavy": {
        "delay": 0.07,
        "body": {"zb": -0.015},
        "derivatives": {"Xudot": -9, "Zwdot": -10, "Xuu": -80, "Yvv": -300, "Kpp": -1.7, "Mq": -0.5, "Nr": -0.6},
    },
}


def as_json(*arguments):
    return json.loads(agent(*arguments, "--json"))


def vehicle_file(path, base, delay=0, **sections):
    lines = [f'base = "{base}"', f"delay = {delay}"]
    for section, numbers in sections.items():
        lines += [f"[{section}]", *(f"{name} = {value}" for name, value in numbers.items())]
    path.write_text("\n".join(lines))
    return path


def simulated_log(path, vehicle, seconds=120, noise=1, seed=0):
    agent("maneuver", vehicle, "--log", path, "--seconds", seconds, "--noise", noise, "--seed", seed)
    return path


def write_rows(path, table, without=()):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, [name for name in table[0] if name not in without], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(table)
    return path


def test_vehicles_lists_the_built_in_ones():
    listed = {line.split()[0]: line.split()[-3:] for line in agent("vehicles").splitlines()[1:]}
    assert listed == {"remus100": ["2", "1", "0"], "lauv": ["2", "1", "0"], "bluerov2-heavy": ["0", "0", "8"]}


def test_a_torpedo_s_trial_agrees_with_the_closed_forms(tmp_path):
    trial = as_json("maneuver", "remus100", "--report", tmp_path / "trial.html")
    mass, drag, thrust = 30.48 + 0.93, 1.62, 3.86
    speed = math.sqrt(thrust / drag)
    assert trial["top_speeds"][0]["speed"] == pytest.approx(speed, rel=1e-3)
    # The thrust reverses through a lag of 0.1 s, which acts much as a delay would.
    assert trial["stopping"]["distance_m"] == pytest.approx(mass / (2 * drag) * math.log(2) + 0.1 * speed, rel=2e-3)
    assert trial["stopping"]["time_s"] == pytest.approx(mass / (drag * speed) * math.pi / 4 + 0.1, rel=2e-3)
    # The righting moment balances the propeller's torque.
    assert trial["trim"]["roll_deg"] == pytest.approx(-math.degrees(math.asin(0.543 / (299 * 0.0196))), rel=0.01)
    assert {plane["plane"]: plane["verdict"] for plane in trial["stability"]}["horizontal"] == "unstable"
    assert abs(trial["hands_off"]["final_turn_rate_deg_s"]) > 1
    circle = trial["turning_circle"]
    assert 0 < circle["transfer_m"] < circle["advance_m"]
    assert circle["tactical_diameter_m"] == pytest.approx(circle["steady_diameter_m"], rel=0.05)
    assert trial["zigzag"]["first_overshoot_deg"] > 0
    assert (tmp_path / "trial.html").read_text().count(FIGURE) == 5


def test_a_thruster_vehicle_s_trial_agrees_with_the_closed_forms():
    trial = as_json("maneuver", "bluerov2-heavy")
    speeds = {top["direction"]: top for top in trial["top_speeds"]}
    sideways = 2 * (51.44 + 39.91) * math.sqrt(0.5)
    assert speeds["to port"]["speed"] == pytest.approx(math.sqrt(sideways / 217), rel=1e-3)
    assert speeds["to port"]["power_w"] == pytest.approx(2 * (381.3 + 388.8), rel=1e-3)
    upward = [-actuator["output"] for actuator in trial["trim"]["actuators"][4:]]
    assert upward == pytest.approx([(132.57 - 131.59) / 4] * 4, abs=0.005)
    planes = {plane["plane"]: plane for plane in trial["stability"]}
    assert [plane["verdict"] for plane in planes.values()] == ["stable", "neutral", "neutral"]
    assert abs(planes["roll"]["eigenvalues"][0][1]) == pytest.approx(math.sqrt(1.3159 / (0.26 + 0.189)), rel=0.01)


def test_a_vehicle_too_buoyant_to_trim_still_gets_the_rest_of_its_trial(tmp_path):
    trial = as_json("maneuver", vehicle_file(tmp_path / "cork.toml", "lauv", body={"buoyancy": 210}))
    assert trial["trim"] is None and trial["stability"] == []
    assert trial["turning_circle"]["steady_diameter_m"] > 0


def test_replay_reproduces_the_reference_log(tmp_path):
    result = as_json("replay", REFERENCE, "--vehicle", "bluerov2-heavy", "--horizon", 0, "--csv", tmp_path / "p.csv")
    assert sorted(result["r2"]) == sorted(result["rmse"]) == sorted(STATE)
    written = rows(tmp_path / "p.csv")
    assert [float(row["t"]) for row in written] == [float(row["t"]) for row in rows(REFERENCE)]
    for row, logged in zip(written, rows(REFERENCE), strict=True):
        assert all(abs(float(row[f"{name}_predicted"]) - float(logged[name])) < 0.002 for name in STATE)


def test_replay_takes_uneven_rows_a_gap_and_a_delay(tmp_path):
    vehicle = vehicle_file(tmp_path / "late.toml", "lauv", delay=0.137)
    table = rows(simulated_log(tmp_path / "log.csv", vehicle, seconds=60, noise=0))
    commands = [[row[name] for name in ["stern_plane", "rudder", "thrust"]] for row in table]
    kept = [row for at, row in enumerate(table) if at % 7 in (0, 2, 3) or commands[at] != commands[at - 1]]
    uneven = write_rows(tmp_path / "uneven.csv", kept)
    assert max(as_json("replay", uneven, "--vehicle", vehicle)["rmse"].values()) < 0.002
    assert as_json("replay", uneven, "--vehicle", "lauv")["rmse"]["q"] > 0.01

    parted = write_rows(tmp_path / "parted.csv", table[:200] + table[400:])
    assert as_json("replay", parted, "--vehicle", vehicle, "--horizon", 0)["seconds"] == pytest.approx(39.9)


def test_axis_commands_go_through_the_mixer(tmp_path):
    axes = {f"cmd_{axis}": 0 for axis in ["sway", "heave", "roll", "pitch"]} | {"cmd_surge": 1, "cmd_yaw": 0.25}
    mixed = [-0.6, -1, 0.6, 1, 0, 0, 0, 0]
    thrusters = {f"thruster_{number}": 1500 + 400 * command for number, command in enumerate(mixed, 1)}
    predictions = []
    for commands in [axes, thrusters]:
        log = write_rows(tmp_path / "log.csv", [{"t": row / 10, **commands, "z": 9} for row in range(10)])
        agent("replay", log, "--vehicle", "bluerov2-heavy", "--csv", tmp_path / "p.csv")
        predictions.append([float(rows(tmp_path / "p.csv")[-1][f"{name}_predicted"]) for name in STATE])
    assert predictions[0] == pytest.approx(predictions[1], abs=1e-5) and abs(predictions[0][6]) > 0.3


@pytest.mark.parametrize(
    ("base", "without"),
    [("lauv", []), ("lauv", ["x", "y", "v", "w"]), ("bluerov2-heavy", []), ("bluerov2-heavy", STATE[6:])],
)
def test_identify_recovers_a_moved_vehicle(tmp_path, base, without):
    moved = MOVED[base]
    log = simulated_log(
        tmp_path / "log.csv", vehicle_file(tmp_path / "true.toml", base, **moved), seconds=300, noise=0.3
    )
    write_rows(log, rows(log), without)
    out, report = tmp_path / "fit.toml", tmp_path / "fit.html"
    result = as_json("identify", log, "--base", base, "--out", out, "--report", report)

    changes = {"delay": moved["delay"], **moved["body"], **moved["derivatives"]}
    estimates = {estimate["name"]: estimate for estimate in result["estimates"]}
    truth = {name: estimate["base"] for name, estimate in estimates.items()} | changes
    assert {name for name in estimates if truth[name] == 0} == set()
    determined = [name for name in truth if estimates[name]["verdict"] == "determined"]
    assert len(determined) >= 5
    assert [estimates[name]["value"] for name in determined] == pytest.approx(
        [truth[name] for name in determined], 0.05
    )
    # A torpedo's moments err together, so one log cannot test the coverage. The benchmark counts it over many.
    for name, estimate in estimates.items():
        assert abs(estimate["value"] - truth[name]) <= estimate["high"] - estimate["low"], name
    assert result["residuals_are_noise"]

    written = tomllib.loads(out.read_text())
    assert written["derivatives"]["Xuu"] == pytest.approx(estimates["Xuu"]["value"], rel=1e-5)
    assert result["test"]["fitted"]["rmse"]["pitch"] < result["test"]["base"]["rmse"]["pitch"] / 3
    unseen = simulated_log(tmp_path / "unseen.csv", tmp_path / "true.toml", seconds=60, seed=1)
    assert as_json("replay", unseen, "--vehicle", out)["r2"]["r"] > 0.95
    assert report.read_text().count(FIGURE) == 12 - len(without)


def test_identify_says_what_the_logs_did_not_determine(tmp_path):
    # Straight ahead, with only the thrust changing.
    speed, pushing, table = 1.0, 1.0, []
    for row in range(600):
        thrust = [1.0, 0.2, 0.6][row // 100 % 3]
        table.append({"t": row / 10, "thrust": thrust, "u": speed})
        for _ in range(100):
            pushing += 0.001 * (thrust - pushing) / 0.1
            speed += 0.001 * (8.34 * pushing - 2.4 * speed - 3.5 * speed**2) / 19
    log = write_rows(tmp_path / "surge.csv", table)
    unused = ["--column", "rudder=0", "--column", "stern_plane=0"]
    output = agent("identify", log, "--base", "lauv", "--out", tmp_path / "fit.toml", "--hold", "Xu", *unused)
    undetermined = re.search(r"did not determine (.*)\.", output)[1].split(", ")
    assert {"Nuudr", "Muuds", "Nr"} <= set(undetermined) and "Xuu" not in undetermined
    derivatives = tomllib.loads((tmp_path / "fit.toml").read_text())["derivatives"]
    assert [derivatives["Xuu"], derivatives["Xu"]] == pytest.approx([-3.5, -2.4], rel=0.01)


def test_a_server_gives_the_same_fit_and_a_test_log_does_not_change_it(tmp_path):
    log, *tests = (simulated_log(tmp_path / f"{seed}.csv", "remus100", 30, seed=seed) for seed in range(3))
    command = ["identify", log, "--base", "remus100", "--out", tmp_path / "fit.toml", "--test"]
    with server() as remote:
        there = as_json(*command, tests[0], "--server", remote.address)
    here = as_json(*command, tests[1])
    assert here["estimates"] == there["estimates"] and here["test"] != there["test"]


def test_mistakes_are_refused_and_cost_no_file(tmp_path):
    log = simulated_log(tmp_path / "log.csv", "lauv", 20)
    short = simulated_log(tmp_path / "short.csv", "lauv", 5)
    vehicle = vehicle_file(tmp_path / "mine.toml", "lauv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    identify = ["identify", log, "--base", vehicle, "--out"]
    for arguments, cause in [
        ([*identify, vehicle], "which this command reads"),
        ([*identify, log], "which this command reads"),
        (["replay", log, "--vehicle", "lauv", "--csv", log], "which this command reads"),
        (["maneuver", vehicle, "--log", vehicle], "which this command reads"),
        ([*identify, tmp_path / "a", "--report", tmp_path / "a"], "two outputs"),
        ([*identify, tmp_path / "a", "--test", log], "cannot test the fit"),
        ([*identify, tmp_path / "a", "--hold", "Xuuu"], "Xuuu"),
        ([*identify, tmp_path / "a", "--fit", "Xfoo"], "cannot fit Xfoo"),
        (["identify", short, "--base", "lauv", "--out", tmp_path / "a"], "needs 10 s"),
        (["replay", log, "--vehicle", "bluerov2-heavy"], "no column for thruster_1"),
        (["replay", tmp_path / "none.csv", "--vehicle", "lauv"], "cannot read"),
        (["maneuver", "remus"], "remus100"),
    ]:
        assert cause in refusal(*arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
