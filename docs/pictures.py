"""Makes the pictures in this folder from a real run on the example project.

usage: python docs/pictures.py
"""

import asyncio
import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from pforge.api.monitor import Monitor
from pforge.api.project import Project
from pforge.cli.dashboard.app import Dashboard
from pforge.cli.demo import EXAMPLE
from pforge.reflector.bus import EventBus

HOME = "~/bookshop"  # stands for the temporary folder


def save(name: str, picture: str) -> None:
    """Without the fonts that it would fetch."""
    Path(__file__).with_name(name).write_text(re.sub(r"\s*@font-face \{[^}]*\}", "", picture), encoding="utf-8")


def of_a_fix(folder: Path) -> None:
    command = [sys.executable, "-m", "pforge", "fix", "--color=always", f"--python={sys.executable}"]
    said = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    console = Console(record=True, width=112, file=io.StringIO())
    console.print("$ pforge fix", Text.from_ansi(said.replace(str(folder), HOME).rstrip()), sep="\n", highlight=False)
    save("fix.svg", console.export_svg(title="", theme=MONOKAI))


async def of_the_dashboard(folder: Path) -> None:
    with Project(folder, {}) as project, Monitor(project) as monitor:
        look = monitor.look
        snapshot = look()
        shown = type(snapshot).model_validate({**dict(snapshot), "project": HOME})
        shown.pheromones[HOME] = snapshot.pheromones.get(str(folder), {})
        monitor.look = lambda: shown
        async with (app := Dashboard(monitor, EventBus())).run_test(size=(160, 42)) as pilot:
            await pilot.pause(1)
            save("top.svg", app.export_screenshot().replace(str(folder), HOME))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="") as scratch:
        copy = shutil.copytree(EXAMPLE, Path(scratch, "bookshop"))
        of_a_fix(copy)
        asyncio.run(of_the_dashboard(copy))
