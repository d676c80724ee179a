"""Workflow commands, which GitHub Actions shows as annotations."""

from pforge.reflector.exports.exhibit import Exhibit, plain

COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
IN_A_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
IN_A_PROPERTY = IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(exhibit: Exhibit) -> str:
    lines = []
    for one in exhibit.remarks():
        place = f",file={plain(one.path).translate(IN_A_PROPERTY)},line={one.line}" * bool(one.path)
        message = plain(one.message).translate(IN_A_MESSAGE)
        lines.append(f"::{COMMANDS[one.level]} title=pForge ({one.rule}){place}::{message}")
    return "\n".join(lines)
