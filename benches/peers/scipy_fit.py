"""The BlueROV2 fitted to logs by SciPy's least_squares, on a NumPy model that flies all stretches at once.

It follows `identify`: the same step, numbers, prior and robust loss, on short stretches and then on long ones. It has
less to do, as it takes each start from the log, chooses no terms and keeps nothing back.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tomllib
from numpy.typing import NDArray
from scipy.optimize import least_squares

Array = NDArray[np.float64]

VEHICLES = Path(__file__).parents[2] / "sim/vehicles"
STEP, NUDGE, PRIOR_DEVIATION = 0.05, 1e-6, 0.5
# Steps before a stretch, in which the thrusters' lag catches up with the commands.
LEAD_IN = 10
STATE = ["x", "y", "z", "roll", "pitch", "yaw", "u", "v", "w", "p", "q", "r"]
AXES = ["surge", "sway", "heave", "roll", "pitch", "yaw"]
LINEAR = ["Xu", "Yv", "Zw", "Kp", "Mq", "Nr"]
HULL = [name + "dot" for name in LINEAR] + LINEAR + [name + name[1] for name in LINEAR]
NAMES = [*HULL, "buoyancy", "xb", "yb", "zb", "shift_x", "shift_y", "shift_z", "thruster_lag", "delay"]


class Vehicle:
    """Maps coordinates, which are zero at the published numbers, to the numbers of NAMES."""

    def __init__(self) -> None:
        table = tomllib.loads((VEHICLES / "bluerov2-heavy.toml").read_text())
        body, self.thrusters = table["body"], table["thrusters"]
        self.weight = body["weight"]
        self.rigid = np.array([body[name] for name in ["mass", "mass", "mass", "Ixx", "Iyy", "Izz"]])[:, None, None]
        given = {**body, **table["derivatives"], "thruster_lag": self.thrusters["thruster_1"]["lag"]}
        self.base = np.array([given.get(name, 0.0) for name in NAMES])
        inertia = self.rigid.ravel() - self.base[:6]
        self.unit = np.r_[-inertia, -inertia, -inertia, 2.6, [0.014] * 3, [0.09] * 3, 1, 0.2]
        self.is_factor = np.isin(NAMES, [*HULL, "thruster_lag"]) & (self.base != 0)
        self.lowest = np.where(np.isin(NAMES, [*HULL, "delay"]) & (self.base == 0), -1e-9, -np.inf)

    def numbers(self, coordinates: Array) -> Array:
        return np.where(self.is_factor, self.base * np.exp(coordinates), self.base + self.unit * coordinates)

    def forces(self, log: NDArray[np.void]) -> Array:
        """The six forces and moments that each row commands."""
        thrusters = self.thrusters.values()
        if "cmd_surge" in (log.dtype.names or ()):
            commands = np.array([one["mix"] for one in thrusters]) @ [log[f"cmd_{axis}"] for axis in AXES]
            commands /= np.maximum(1, np.abs(commands).max(0))
        else:
            commands = np.array([log[name] for name in self.thrusters])
        curve = np.genfromtxt(VEHICLES / "t200-16v.csv", delimiter=",", invalid_raise=False)
        curve = curve[~np.isnan(curve[:, 0])]
        directions = np.array([one["direction"] for one in thrusters], float)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        moments = np.cross([one["position"] for one in thrusters], directions)
        return np.hstack([directions, moments]).T @ np.interp(commands, curve[:, 0], curve[:, 1])


def cross(a: Array, b: Array) -> Array:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


class Stretches:
    """Arrays end in (vehicles, stretches), so that NumPy's loops are long."""

    def __init__(self, vehicle: Vehicle, logs: Sequence[NDArray[np.void]], seconds: float) -> None:
        self.vehicle, self.steps = vehicle, round(seconds / STEP)
        # The logs are laid end to end, well apart.
        offsets = np.cumsum([0] + [log["t"][-1] - log["t"][0] + 10 for log in logs])
        times = np.concatenate([log["t"] - log["t"][0] + offset for log, offset in zip(logs, offsets, strict=False)])
        measured = np.hstack([[log[name] for name in STATE] for log in logs])
        forces = np.hstack([vehicle.forces(log) for log in logs])
        self.times, self.impulses = times, np.c_[np.zeros(6), np.cumsum(forces[:, :-1] * np.diff(times), axis=1)]

        firsts, row = [], np.searchsorted(times, 0.5)
        while row < len(times):
            firsts.append(row)
            row = np.searchsorted(times, times[row] + seconds - 1e-6)
        self.start_times, self.starts = times[firsts], measured[:, firsts]
        rows = np.setdiff1d(np.arange(firsts[0], len(times)), firsts)
        self.stretch = np.searchsorted(firsts, rows) - 1
        self.place = (times[rows] - self.start_times[self.stretch]) / STEP
        self.measured = measured[:, None, rows]

    def commanded(self, delays: Array) -> Array:
        """The mean forces in each step."""
        distinct, which = np.unique(delays, return_inverse=True)
        edges = STEP * np.arange(-LEAD_IN, self.steps + 1)[:, None, None] - distinct[:, None] + self.start_times
        impulses = np.stack([np.interp(edges, self.times, impulse) for impulse in self.impulses], axis=1)
        return np.diff(impulses, axis=0)[:, :, which] / STEP

    def residuals(self, coordinates: Array) -> Array:
        """For each column, vehicle and row."""
        numbers = self.vehicle.numbers(coordinates).T[:, :, None]
        mass, linear, quadratic = self.vehicle.rigid - numbers[:6], numbers[6:12], numbers[12:18]
        sinking, righting = self.vehicle.weight - numbers[18], -numbers[18] * numbers[19:22]
        decay = np.exp(-STEP / 2 / numbers[25])

        def slope(state: Array, thrust: Array) -> Array:
            w, x, y, z = state[3:7]
            velocity = state[7:]
            p, q, r = velocity[3:]
            down = np.array([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
            momentum = mass * velocity
            force = thrust + (linear + quadratic * np.abs(velocity)) * velocity
            force[:3] += sinking * down - cross(velocity[3:], momentum[:3])
            force[3:] += cross(righting, down) - cross(velocity[:3], momentum[:3]) - cross(velocity[3:], momentum[3:])
            twice = 2 * cross(state[4:7], velocity[:3])
            turning = [-x * p - y * q - z * r, w * p + y * r - z * q, w * q + z * p - x * r, w * r + x * q - y * p]
            travel = velocity[:3] + w * twice + cross(state[4:7], twice)
            return np.concatenate([travel, 0.5 * np.array(turning), force / mass])

        (cr, cp, cy), (sr, sp, sy) = np.cos(self.starts[3:6] / 2), np.sin(self.starts[3:6] / 2)
        attitude = [
            cr * cp * cy + sr * sp * sy,
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
        ]
        state = np.repeat(np.vstack([self.starts[:3], attitude, self.starts[6:]])[:, None], len(coordinates), axis=1)
        track, thrust = [state], np.zeros_like(state[7:])
        for step, command in enumerate(self.commanded(numbers[26, :, 0]), -LEAD_IN):
            command[3:] += cross(numbers[22:25], command[:3])
            midway = command + (thrust - command) * decay
            ending = command + (midway - command) * decay
            if step >= 0:
                k1 = slope(state, thrust)
                k2 = slope(state + STEP / 2 * k1, midway)
                k3 = slope(state + STEP / 2 * k2, midway)
                k4 = slope(state + STEP * k3, ending)
                state = state + STEP / 6 * (k1 + 2 * (k2 + k3) + k4)
                track.append(state)
            thrust = ending

        states, before = np.stack(track, axis=2), self.place.astype(int)
        part = self.place - before
        at_rows = states[:, :, before, self.stretch] * (1 - part) + states[:, :, before + 1, self.stretch] * part
        w, x, y, z = at_rows[3:7]
        angles = [
            np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
            np.arcsin(np.clip(2 * (w * y - x * z), -1, 1)),
            np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
        ]
        residuals = np.concatenate([at_rows[:3], angles, at_rows[7:]]) - self.measured
        residuals[3:6] -= 2 * np.pi * np.rint(residuals[3:6] / (2 * np.pi))
        residuals[[3, 5]] *= np.cos(self.measured[4])
        return np.clip(np.nan_to_num(residuals, nan=10), -10, 10)


def refine(stretches: Stretches, coordinates: Array, batched: bool) -> Array:
    deviations = stretches.residuals(coordinates[None]).std(axis=2, keepdims=True)

    def weighted(population: Array) -> Array:
        residuals = (stretches.residuals(population) / deviations).transpose(1, 0, 2).reshape(len(population), -1)
        return np.hstack([residuals, population / PRIOR_DEVIATION])

    def jacobian(point: Array) -> Array:
        residuals = weighted(np.vstack([point, point + NUDGE * np.eye(len(point))]))
        return ((residuals[1:] - residuals[0]) / NUDGE).T

    solution = least_squares(
        lambda point: weighted(point[None])[0],
        coordinates,
        jac=jacobian if batched else "2-point",
        bounds=(stretches.vehicle.lowest, np.inf),
        loss="soft_l1",
        f_scale=3,
        ftol=1e-4,
    )
    return np.asarray(solution.x)


def fit(paths: Sequence[Path], batched: bool) -> dict[str, float]:
    """With `batched`, all of the Jacobian's vehicles fly at once too. Otherwise SciPy takes its own differences."""
    vehicle = Vehicle()
    logs = [np.genfromtxt(path, delimiter=",", names=True) for path in paths]
    coordinates = np.where(np.isfinite(vehicle.lowest), 0.1, 0.0)
    with np.errstate(all="ignore"):
        for seconds in [0.5, 2.5]:
            coordinates = refine(Stretches(vehicle, logs, seconds), coordinates, batched)
    return dict(zip(NAMES, vehicle.numbers(coordinates).tolist(), strict=True))
