"""Prints the table of docs/onboard.md for trained runs, and exits with 1 if an export strays from its policy.

python -m benches.onboard runs/depth-sea-seed1 ...
"""

import argparse
import ctypes
import struct
import sys
import tempfile
import time
from pathlib import Path

import auv_gym
import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const

from benches import exported, programs
from benches.exported import Array, Flight, Header, OnnxRuntime, OnSensors, OpenCv

EPISODES = 32
EMULATED_STEPS = 20
TOLERANCE = 1e-4
HEADING = (
    "| run | header, kB | flash, kB | state, bytes | stack, bytes | instructions | step on this CPU, us "
    "| largest difference | return, policy and header |\n|---|---|---|---|---|---|---|---|---|"
)
# Where the emulated processor has its arrays, and the top of its stack.
RAM, RAM_BYTES = 0x2000_0000, 1 << 20
# An address with no code, at which the emulation ends.
RETURN = 0x100
STATE, SENSORS, ACTIONS = (RAM + part * RAM_BYTES // 4 for part in range(3))


class CortexM4:
    """The header, compiled for a Cortex-M4 with no library, in the Unicorn emulator. It flies one vehicle."""

    def __init__(self, header: Path, action_count: int) -> None:
        command = [*exported.ZIG, "cc", *exported.CORTEX_M4, "-O2", "-nostdlib", "-Wl,--entry=step"]
        with exported.compile_header(header, header.with_name("m4.elf"), *command).open("rb") as file:
            image = ELFFile(file)
            self.entry = image["e_entry"]
            self.flash_bytes = sum(part["sh_size"] for part in image.iter_sections() if part["sh_flags"] & 2)
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
            self.cpu.mem_map(0, 16 << 20)
            for segment in image.iter_segments("PT_LOAD"):
                self.cpu.mem_write(segment["p_vaddr"], segment.data())
        self.cpu.mem_map(RAM, RAM_BYTES)
        self.cpu.hook_add(unicorn.UC_HOOK_CODE, self._count)
        self.action_count = action_count
        self.most_instructions = 0
        self.stack_bytes = 0

    def _count(self, *_: object) -> None:
        self.instructions += 1
        self.stack_bytes = max(self.stack_bytes, RAM + RAM_BYTES - self.cpu.reg_read(arm_const.UC_ARM_REG_SP))

    def __call__(self, sensors: Array) -> tuple[float, ...]:
        self.cpu.mem_write(SENSORS, sensors.astype("<f4").tobytes())
        registers = {"R0": STATE, "R1": SENSORS, "R2": ACTIONS, "R3": 1, "SP": RAM + RAM_BYTES, "LR": RETURN | 1}
        for name, value in registers.items():
            self.cpu.reg_write(getattr(arm_const, f"UC_ARM_REG_{name}"), value)
        self.instructions = 0
        self.cpu.emu_start(self.entry, until=RETURN)
        self.most_instructions = max(self.most_instructions, self.instructions)
        return struct.unpack(f"<{self.action_count}f", self.cpu.mem_read(ACTIONS, 4 * self.action_count))


def step_seconds(header: Header, frames: Array) -> float:
    """The least processor time that a step takes on average, in five passes over the frames."""
    times = []
    for _ in range(5):
        header.reset(len(frames))
        began = time.process_time()
        header(frames)
        times.append((time.process_time() - began) / len(frames))
    return min(times)


def measure(run: Path, folder: Path) -> bool:
    model, path = folder / "policy.onnx", folder / "policy.h"
    programs.run(programs.AGENT, "export", run, "--onnx", model, "--onboard", "--c", path)
    policy = auv_gym.load(run, server="")
    flight = Flight.of(policy, EPISODES)
    header = Header(path)
    exports = [OnSensors(export, policy, model) for export in (header, OnnxRuntime(model), OpenCv(model))]
    errors = [flight.largest_error(export) for export in exports]
    returns = [flight.result.means["return"], exported.fly(exports[0], policy, EPISODES).means["return"]]

    frames = flight.observations[..., exports[0].columns]
    m4 = CortexM4(path, flight.actions.shape[2])
    steps = min(EMULATED_STEPS, int(flight.result.episodes["steps"][0]))
    errors.append(np.abs([m4(frame) for frame in frames[:steps, 0]] - flight.actions[:steps, 0]).max())
    cells = [
        f"`{run.name}`",
        f"{path.stat().st_size / 1000:.0f}",
        f"{m4.flash_bytes / 1000:.1f}",
        f"{ctypes.c_int.in_dll(header.library, 'state_bytes').value:,}",
        f"{m4.stack_bytes:,}",
        f"{m4.most_instructions:,}",
        f"{1e6 * step_seconds(header, np.concatenate(frames)):.1f}",
        f"{max(errors):.0e}",
        ", ".join(f"{value:.3f}" for value in returns),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return max(errors) <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="DIR")
    runs = parser.parse_args().runs
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        return int(not all([measure(run, Path(tempfile.mkdtemp(dir=scratch))) for run in runs]))


if __name__ == "__main__":
    sys.exit(main())
