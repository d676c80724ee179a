"""Time and memory of one repair in a made-up project, and at ten times its files, its tests or its faulty file's size.

usage: python benchmarks/scaling.py
"""

import sys
import tempfile
import time
from pathlib import Path

from memory import peak_megabytes

USUAL = {"files": 200, "tests": 1000, "functions": 250}  # the last are those of the faulty file, of four lines each


def functions(count: int) -> str:
    return "".join(f"def fee{n}(zones, rate):\n    return zones * rate + {n}\n\n\n" for n in range(count))


def build(root: Path, files: int, tests: int, functions_in_it: int) -> None:
    """Every module is imported, and the tests are spread over all of them."""
    texts = {f"tram/line{n}.py": functions(10) for n in range(files)}
    texts["tram/__init__.py"] = "".join(f"from tram import line{n}\n" for n in range(files))
    texts["tram/fares.py"] = functions(functions_in_it) + "def fare(zones, rate, fee):\n    return zones * rate - fee\n"
    texts["pyproject.toml"] = '[tool.pytest.ini_options]\npythonpath = ["."]\n'
    for start in range(0, tests, 50):
        checks = (f"assert tram.line{n % files}.fee{n % 10}(2, 3) == {6 + n % 10}" for n in range(start, start + 50))
        body = "".join(f"def test_{n}():\n    {check}\n" for n, check in enumerate(checks))
        texts[f"tests/test_lines{start}.py"] = f"import tram\n{body}"
    texts["tests/test_fares.py"] = "from tram.fares import fare\ndef test_it():\n    assert fare(3, 5, 4) == 19\n"
    for name, text in texts.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def timed(command: list[str], root: Path) -> str:
    began, megabytes = time.monotonic(), peak_megabytes([sys.executable, "-m", *command], root)
    return f"{time.monotonic() - began:6.1f} s {megabytes:5.0f} MB"


def main() -> None:
    for grown in ["nothing", *USUAL]:
        with tempfile.TemporaryDirectory() as folder:
            build(root := Path(folder), *(size * (10 if name == grown else 1) for name, size in USUAL.items()))
            ours = timed(["pforge", "fix", "--apply", f"--python={sys.executable}"], root)
            verdict = "mended" if "rate + fee" in (root / "tram/fares.py").read_text() else "NOT MENDED"
            print(
                f"ten times {grown:<10} pForge {ours}   pytest {timed(['pytest', '-q'], root)}   {verdict}", flush=True
            )


if __name__ == "__main__":
    main()
