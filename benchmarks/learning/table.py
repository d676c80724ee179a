"""Writes one part of the table of learned figures, and leaves the others as they are."""

import json

from pforge.engine.protocol import learned


def write(name: str, figures: dict[str, float]) -> None:
    parts = json.loads(learned.FILE.read_bytes())
    parts[name] = {key: round(value, 3) for key, value in sorted(figures.items())}
    learned.FILE.write_text(json.dumps(parts, indent=1) + "\n")
