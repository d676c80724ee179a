"""Workflow commands, which GitHub Actions shows as annotations."""

from pforge.reflector.exports.sources import ResultSources, plain

COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
IN_A_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
IN_A_PROPERTY = IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(sources: ResultSources) -> str:
    lines = []
    for remark in sources.remarks():
        location = f",file={plain(remark.path).translate(IN_A_PROPERTY)},line={remark.line}" if remark.path else ""
        message = plain(remark.message).translate(IN_A_MESSAGE)
        lines.append(f"::{COMMANDS[remark.level]} title=pForge ({remark.rule}){location}::{message}")
    return "\n".join(lines)
