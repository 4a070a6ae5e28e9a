"""Where the trajectories in sim/tests/reference come from.

The equations here follow the docs and share no code with the simulator. Each test takes a file's commands, works out
its other columns anew, and compares. The simulator's own tests then replay the same files.
"""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tomllib
from numpy import cos, sin
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

SIM = Path(__file__).parents[1] / "sim"

remus_file = tomllib.loads((SIM / "vehicles/remus100.toml").read_text())
REMUS = SimpleNamespace(**remus_file["body"], **remus_file["actuators"], **remus_file["derivatives"])
CRUISE_SPEED = np.sqrt(REMUS.thrust / -REMUS.Xuu)
FIN_LIMIT = np.radians(REMUS.fin_limit_deg)


def read_csv(path):
    return np.genfromtxt(SIM / path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def columns(table, names):
    return np.column_stack([table[name] for name in names.split()])


def assert_reproduces(table, names, computed):
    """The files have seven significant digits."""
    np.testing.assert_allclose(computed, columns(table, names), rtol=1e-6, atol=1e-6)


def fly(rates, state, commands, step_seconds):
    """The state after each step, during which its command holds."""
    states = []
    for command in commands:
        state = solve_ivp(rates, (0, step_seconds), state, "DOP853", args=(command,), rtol=1e-10, atol=1e-12).y[:, -1]
        states.append(state)
    return np.array(states)


def remus_net_weight(height):
    return REMUS.weight - REMUS.buoyancy * np.clip(1 - height / REMUS.diameter, 0, 1)


def pose_rates(attitude, velocity, angular_velocity):
    """The rates of north, east, down, roll, pitch and yaw, from velocities along the hull's axes."""
    roll, pitch, _ = attitude
    p, q, r = angular_velocity
    yaw_rate = (q * sin(roll) + r * cos(roll)) / cos(pitch)
    travel = Rotation.from_euler("xyz", attitude).apply(velocity)
    return [*travel, p + yaw_rate * sin(pitch), q * cos(roll) - r * sin(roll), yaw_rate]


def vertical_plane_rates(_, state, command):
    """The vertical-plane model of docs/environments.md, for a centre of gravity straight below that of buoyancy."""
    _, y, theta, vx, vy, wz, de = state
    c = REMUS
    m = c.mass
    L = c.length
    k = c.density * c.frontal_area / 2
    m11 = m - c.Xudot
    m22 = m - c.Zwdot
    m26 = c.Zqdot
    m66 = c.Iyy - c.Mqdot
    CxS = -c.Xuu / k
    dG = remus_net_weight(y)

    v = np.hypot(vx, vy)
    alpha = -np.arctan2(vy, abs(vx))
    wbar = wz * L / v
    Q = k * v**2
    Cy = (-c.Zuw * alpha - c.Zuuds * de - c.Zuq / L * wbar) / k
    mz = (c.Muw * alpha + c.Muuds * de + c.Muq / L * wbar) / (k * L)

    surge = c.thrust - k * CxS * (vx * abs(vx) + vy**2) - dG * sin(theta) + m22 * vy * wz + m26 * wz**2
    eta = -m * vx * wz + Q * Cy - dG * cos(theta) + c.Zww * vy * abs(vy) - c.Zqq * wz * abs(wz)
    mu = -c.weight * c.zg * sin(theta) + Q * L * mz - c.Mww * vy * abs(vy) + c.Mqq * wz * abs(wz)
    return [
        vx * cos(theta) - vy * sin(theta),
        vx * sin(theta) + vy * cos(theta),
        wz,
        surge / m11,
        *np.linalg.solve([[m22, m26], [m26, m66]], [eta, mu]),
        (command - de) / c.fin_lag,
    ]


def test_the_remus_in_the_vertical_plane():
    table = read_csv("tests/reference/depth-fin-steps.csv")
    states = fly(vertical_plane_rates, [0, 0, 0, CRUISE_SPEED, 0, 0, 0], table["action"] * FIN_LIMIT, 0.1)
    assert_reproduces(table, "x y pitch vx vy pitch_rate fin", states)

    _, y, theta, _, _, wz, _ = states.T
    error = abs(y + 5)
    reward = -(error + 4 * abs(theta) + 2 * abs(wz)) + 5 * (error <= 0.1)
    assert_reproduces(table, "reward", reward[:, None])


def remus_rates(_, state, command):
    """The REMUS in six degrees of freedom, with every term written out as Prestero has it."""
    _, _, down, phi, theta, _, u, v, w, p, q, r, ds, dr = state
    c = REMUS
    m = c.mass
    net_weight = remus_net_weight(-down)

    X = -net_weight * sin(theta) + c.Xuu * u * abs(u) + (c.Xwq - m) * w * q + c.Xqq * q**2 + (c.Xvr + m) * v * r
    X += c.Xrr * r**2 - m * c.zg * p * r + c.thrust
    Y = net_weight * cos(theta) * sin(phi) + c.Yvv * v * abs(v) + c.Yrr * r * abs(r) + c.Yuv * u * v
    Y += (c.Ywp + m) * w * p + (c.Yur - m) * u * r - m * c.zg * q * r + c.Ypq * p * q + c.Yuudr * u**2 * dr
    Z = net_weight * cos(theta) * cos(phi) + c.Zww * w * abs(w) + c.Zqq * q * abs(q) + c.Zuw * u * w
    Z += (c.Zuq + m) * u * q + (c.Zvp - m) * v * p + m * c.zg * (p**2 + q**2) + c.Zrp * r * p + c.Zuuds * u**2 * ds
    K = -c.zg * c.weight * cos(theta) * sin(phi) + c.Kpp * p * abs(p) - (c.Izz - c.Iyy) * q * r
    K += m * c.zg * (u * r - w * p) + c.propeller_torque
    M = -c.zg * c.weight * sin(theta) + c.Mww * w * abs(w) + c.Mqq * q * abs(q) + (c.Mrp - (c.Ixx - c.Izz)) * r * p
    M += m * c.zg * (v * r - w * q) + c.Muq * u * q + c.Muw * u * w + c.Mvp * v * p + c.Muuds * u**2 * ds
    N = c.Nvv * v * abs(v) + c.Nrr * r * abs(r) + c.Nuv * u * v + (c.Npq - (c.Iyy - c.Ixx)) * p * q
    N += c.Nwp * w * p + c.Nur * u * r + c.Nuudr * u**2 * dr

    mass = np.diag([m - c.Xudot, m - c.Yvdot, m - c.Zwdot, c.Ixx - c.Kpdot, c.Iyy - c.Mqdot, c.Izz - c.Nrdot])
    mass[0, 4] = mass[4, 0] = m * c.zg
    mass[1, 3] = mass[3, 1] = -m * c.zg
    mass[1, 5] = mass[5, 1] = -c.Yrdot
    mass[2, 4] = mass[4, 2] = -c.Zqdot
    return [
        *pose_rates(state[3:6], [u, v, w], [p, q, r]),
        *np.linalg.solve(mass, [X, Y, Z, K, M, N]),
        *(command - [ds, dr]) / c.fin_lag,
    ]


def test_the_remus_in_six_degrees_of_freedom():
    table = read_csv("tests/reference/spatial-fin-steps.csv")
    start = [0, 0, 50, 0, 0, 0, CRUISE_SPEED, 0, 0, 0, 0, 0, 0, 0]
    states = fly(remus_rates, start, columns(table, "stern_action rudder_action") * FIN_LIMIT, 0.1)
    assert_reproduces(table, "north east down roll pitch yaw u v w p q r stern rudder", states)


# The BlueROV2 Heavy of von Benzon et al. 2022 (doi 10.3390/jmse10121898). Its centre of gravity is the origin.
H = np.sqrt(0.5)
BLUEROV2 = SimpleNamespace(
    mass=np.add([13.5, 13.5, 13.5, 0.26, 0.23, 0.37], [6.36, 7.12, 18.68, 0.189, 0.135, 0.222]),  # rigid and added
    linear_damping=np.array([13.7, 0, 33, 0, 0.8, 0]),
    quadratic_damping=np.array([141, 217, 190, 1.19, 0.47, 1.5]),
    weight=132.57,
    buoyancy=131.59,
    centre_of_buoyancy=[0, 0, -0.01],
    thruster_positions=[[x, y, 0.085] for x in (0.156, -0.156) for y in (0.111, -0.111)]
    + [[x, y, 0] for x in (0.12, -0.12) for y in (0.218, -0.218)],
    thruster_directions=np.array([[-H, H, 0], [-H, -H, 0], [H, H, 0], [H, -H, 0], *[[0, 0, 1]] * 4]),
    thruster_lag=0.076,
)


def bluerov2_rates(_, state, commanded_thrusts):
    """Kirchhoff's equations, which take every Coriolis term and Munk moment from the mass matrix."""
    c = BLUEROV2
    _, attitude, nu, thrusts = np.split(state, [3, 6, 12])
    velocity, angular_velocity = np.split(nu, 2)
    momentum, angular_momentum = np.split(c.mass * nu, 2)
    down = Rotation.from_euler("xyz", attitude).apply([0, 0, 1], inverse=True)
    pushes = thrusts[:, None] * c.thruster_directions

    force = -np.cross(angular_velocity, momentum) + (c.weight - c.buoyancy) * down + pushes.sum(axis=0)
    moment = -np.cross(velocity, momentum) - np.cross(angular_velocity, angular_momentum)
    moment += np.cross(c.centre_of_buoyancy, -c.buoyancy * down) + np.cross(c.thruster_positions, pushes).sum(axis=0)
    damping = (c.linear_damping + c.quadratic_damping * abs(nu)) * nu
    return [
        *pose_rates(attitude, velocity, angular_velocity),
        *(np.concatenate([force, moment]) - damping) / c.mass,
        *(commanded_thrusts - thrusts) / c.thruster_lag,
    ]


def test_the_bluerov2_heavy():
    """This file is a log: a row has the state at its time, and the commands that hold until the next row."""
    log = read_csv("tests/reference/bluerov2-thruster-steps.csv")
    curve = read_csv("vehicles/t200-16v.csv")
    commands = columns(log[:-1], " ".join(f"thruster_{number}" for number in range(1, 9)))
    start = np.zeros(20)
    start[2] = 20
    states = fly(bluerov2_rates, start, np.interp(commands, curve["command"], curve["thrust_n"]), 0.05)
    assert_reproduces(log[1:], "x y z roll pitch yaw u v w p q r", states[:, :12])


# AuvSonarTen-v0, from docs/environments.md.
CENTRES = np.array([[75, 30, 20, 50, 80, 60, 20, 70, 10, 50], [75, 30, 45, 65, 60, 80, 15, 35, 50, 20]]).T
RADIUS = 5
GOAL = np.array([100, 100])


def distance_to_obstacle(position, angle):
    """Along a ray: 0 from inside an obstacle, and infinite if it meets none."""
    offsets = CENTRES - position
    along = offsets @ [cos(angle), sin(angle)]
    half_chord_squared = RADIUS**2 - (offsets**2).sum(axis=1) + along**2
    crossed = half_chord_squared >= 0
    half_chords = np.sqrt(half_chord_squared[crossed])
    entries = along[crossed] - half_chords
    exits = along[crossed] + half_chords
    return max(0, entries[exits >= 0].min(initial=np.inf))


@pytest.mark.parametrize("name", ["sonar-ten-straight", "sonar-ten-steered"])
def test_the_point_vehicle_among_ten_obstacles(name):
    table = read_csv(f"tests/reference/{name}.csv")
    position = np.zeros(2)
    heading = np.radians(45)
    rows = []
    outcomes = []
    for turn_deg in 10 * (table["action"] - 2):
        heading += np.radians(turn_deg)
        before = position
        position = before + np.array([cos(heading), sin(heading)])
        beams = [distance_to_obstacle(position, heading + angle) for angle in np.radians(range(-90, 91, 30))]
        readings = np.clip(np.ceil(beams), 1, 30)
        bearing_deg = np.angle(complex(*GOAL - position) * np.exp(-1j * heading), deg=True)

        progress = np.linalg.norm(GOAL - before) - np.linalg.norm(GOAL - position)
        reward = progress - 1 - 0.05 * abs(turn_deg / 10) - 2 * max(0, 1 - readings.min() / 5)
        outcome = ""
        if distance_to_obstacle(before, heading) <= 1:
            outcome, reward = "collision", -50
        elif abs(position - GOAL).max() <= 10:
            outcome, reward = "goal", 100
        rows.append([*position, *readings, round(bearing_deg, -1), reward])
        outcomes.append(outcome)
    assert_reproduces(table, "x y d0 d1 d2 d3 d4 d5 d6 bearing_deg reward", rows)
    assert outcomes == list(table["outcome"])
