"""Plants a polluting test in the suite of rfc3986 2.0.0, and times pytest, pForge and detect-test-pollution on it.

    python benchmarks/pollution.py SDIST PYTHON

PYTHON needs pytest and detect-test-pollution. That tool is told which test fails; pForge is not.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

NAME = "test_validator_without_ports"
POLLUTER = f"""

def {NAME}():
    from rfc3986 import validators

    validators.Validator.COMPONENT_NAMES -= {{"port"}}
    with pytest.raises(ValueError):
        validators.Validator().require_presence_of("port")
"""
VICTIM = "tests/test_validators.py::test_defaults"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdist", type=Path)
    parser.add_argument("python", type=os.path.abspath)
    parser.add_argument("--only", nargs="+", choices=["pytest", "locate", "fix", "detect-test-pollution"])
    options = parser.parse_args()
    detect = [Path(options.python).with_name("detect-test-pollution"), "--failing-test", VICTIM, "--tests", "tests"]
    commands = {
        "pytest": [options.python, "-m", "pytest", "-q"],
        "locate": [sys.executable, "-m", "pforge", "locate", "--python", options.python],
        "fix": [sys.executable, "-m", "pforge", "fix", "--python", options.python],
        "detect-test-pollution": detect,
    }
    with tempfile.TemporaryDirectory() as folder, tarfile.open(options.sdist) as archive:
        archive.extractall(folder, filter="data")
        root = next(Path(folder).iterdir())
        (root / "pytest.ini").write_text("[pytest]\npythonpath = src\ntestpaths = tests\n")
        with open(root / "tests/test_parseresult.py", "a") as file:
            file.write(POLLUTER)
        for name in options.only or commands:
            shutil.rmtree(root / ".pforge", ignore_errors=True)
            began = time.monotonic()
            output = subprocess.run(commands[name], cwd=root, capture_output=True, text=True).stdout
            named = "" if name == "pytest" else "names the polluter" if NAME in output else "MISSES the polluter"
            print(f"{name:<22}{time.monotonic() - began:6.1f} s  {named}", flush=True)


if __name__ == "__main__":
    main()
