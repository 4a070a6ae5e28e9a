"""maturin's build backend, set to make a wheel that runs on other Linux machines too.

By default it links against this machine's glibc. With Zig as the linker it needs only 2.17, as manylinux2014 requires.
pyproject.toml has no key for that.
"""

import importlib.util
import os
import platform
import shlex
import subprocess
import sys

from maturin import *  # noqa: F403

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

if platform.libc_ver()[0] == "glibc" and importlib.util.find_spec("ziglang"):
    # Python ends a daemon thread by unwinding it with libgcc, which crashes in code that has Zig's own unwinder.
    unwinder = subprocess.check_output(["cc", "-print-file-name=libgcc_s.so.1"], text=True).strip()
    arguments = ["--zig", "--compatibility", "manylinux2014", "--", "-C", f"link-arg={os.path.realpath(unwinder)}"]
    os.environ.setdefault("MATURIN_PEP517_ARGS", shlex.join(arguments))
    os.environ.setdefault("CARGO_ZIGBUILD_PYTHON_PATH", sys.executable)
