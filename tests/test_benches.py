"""The benchmark still runs. Nothing here depends on its figures."""

import re
import subprocess
import sys
from pathlib import Path


def test_a_comparison_and_a_series_are_printed():
    command = [sys.executable, "-m", "benches", "python", "beams", "tls", "--rounds", "1", "--seconds", "0.05"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == ("missed" in done.stdout), done.stderr
    assert re.findall(r"^\| one `(\S+)`.* dm-env-rpc", done.stdout, re.MULTILINE) == ["AuvDepth-v0", "AuvSonar-v0"]
    assert re.search(r"by sonar beams, ns \| 7: \*\*[\d.,]+\*\*", done.stdout)
    assert re.search(r"over TLS.* 65,536: \*\*[\d.,]+\*\*", done.stdout)
