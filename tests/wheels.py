"""An index that is a folder of wheels, so that uv needs no network."""

import sys
import zipfile
from importlib import metadata

TOOLS = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
ZONING = {"1.0": "def zone_of(stop):\n    return len(stop)\n", "2.0": "def zone_for(stop):\n    return len(stop)\n"}


def write_wheel(folder, name, version, files):
    info = f"{name}-{version}.dist-info"
    about = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    contents = {**about, **files}
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in contents)
    with zipfile.ZipFile(wheel := folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for path, content in contents.items():
            archive.writestr(path, content)
    return wheel


def make_index(folder):
    """It has pytest, and two releases of `zoning`. Returns the variables that lead uv there."""
    (wheels := folder / "wheels").mkdir()
    for package in map(metadata.distribution, TOOLS):
        files = {
            str(file): file.read_binary() for file in package.files if file.suffix == ".py" or file.name == "METADATA"
        }
        write_wheel(wheels, package.name.lower(), package.version, files)
    for version, code in ZONING.items():
        write_wheel(wheels, "zoning", version, {"zoning.py": f"VERSION = '{version}'\n{code}"})
    return {
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(wheels),
        "UV_CACHE_DIR": str(folder / "uv"),
        "UV_PYTHON": sys.executable,
    }
