"""Indexes for uv that need no network: a folder of wheels, and a server on loopback."""

import base64
import os
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata

TOOLS = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
ZONING = {"1.0": "def zone_of(stop):\n    return len(stop)\n", "2.0": "def zone_for(stop):\n    return len(stop)\n"}


def write_wheel(folder, name, version, files, requires=()):
    info = f"{name}-{version}.dist-info"
    about = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {one}\n" for one in requires),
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
    for tool in map(metadata.distribution, TOOLS):
        files = {
            str(file): file.read_binary() for file in tool.files if file.suffix == ".py" or file.name == "METADATA"
        }
        write_wheel(wheels, tool.name.lower(), tool.version, files)
    for version, code in ZONING.items():
        write_wheel(wheels, "zoning", version, {"zoning.py": f"VERSION = '{version}'\n{code}"})
    return {
        "PIP_CONFIG_FILE": os.devnull,
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(wheels),
        "UV_CACHE_DIR": str(folder / "uv"),
        "UV_PYTHON": sys.executable,
    }


class Index(ThreadingHTTPServer):
    """It notes the names that it is asked for. Each of its packages has a module that holds the index's name."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Pages)
        self.folder, self.asked, self.login = folder, set(), None
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/simple"
        folder.mkdir()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add(self, name, version="1", requires=()):
        module = name.replace("-", "_")
        write_wheel(self.folder, module, version, {f"{module}.origin": self.folder.name}, requires)

    def server_close(self):
        self.shutdown()
        super().server_close()


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, _, name = self.path.strip("/").partition("/")
        index, given = self.server, self.headers.get("Authorization", "").removeprefix("Basic ")
        index.asked.update([name] if kind == "simple" else [])
        if index.login and base64.b64decode(given).decode() != index.login:
            return self.answer(401, b"")
        if kind == "simple":
            files = index.folder.glob(f"{name.replace('-', '_')}-*")
            page = "".join(f'<a href="/files/{file.name}">{file.name}</a>' for file in files)
            return self.answer(200 if page else 404, page.encode())
        found = (index.folder / name).is_file()
        return self.answer(200 if found else 404, (index.folder / name).read_bytes() if found else b"")

    do_HEAD = do_GET

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    def log_message(self, *_):
        pass


# A build back end that needs nothing installed. `{first}` is code that runs before it builds.
BACKEND = """
import os, pathlib, tomllib, zipfile
{first}

def build_wheel(folder, *_, **__):
    project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
    name = project["name"]
    info = f"{{name}}-1.dist-info"
    needs = "".join(f"Requires-Dist: {{one}}\\n" for one in project.get("dependencies", []))
    with zipfile.ZipFile(f"{{folder}}/{{name}}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{{name}}.pth", os.getcwd() + globals().get("AT_START", ""))
        wheel.writestr(f"{{name}}.origin", globals().get("ORIGIN", "folder"))
        wheel.writestr(f"{{info}}/METADATA", f"Metadata-Version: 2.1\\nName: {{name}}\\nVersion: 1\\n{{needs}}")
        wheel.writestr(f"{{info}}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{{info}}/RECORD", "")
    return f"{{name}}-1-py3-none-any.whl"

build_editable = build_wheel
"""


def package(name, more="", first="", folder="."):
    """The files of a project that can be built. `more` goes on from its `[project]` table."""
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    settings = f'{system}[project]\nname = "{name}"\nversion = "1"\n{more}'
    return {f"{folder}/pyproject.toml": settings, f"{folder}/backend.py": BACKEND.format(first=first)}


def origins(python):
    """Where each of these packages in an environment came from."""
    return {file.stem: file.read_text() for file in python.parents[1].glob("lib/*/site-packages/*.origin")}
