"""Repairs regular expressions and format strings, with edits that follow their grammar."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator

from ..code.sites import name_of
from .edit_context import Change, EditContext, Example, strategy
from .strings import literals, with_value

REGEX_PIECE = re.compile(
    r"""(?P<group>\(\?(?:P<\w+>|[:=!]|<[=!])|\()
      | (?P<quantifier>(?:[*+?]|\{\d*,?\d*\})\??)
      | (?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])
      | (?P<escape>\\.)
      | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
LOOKS_LIKE_REGEX = re.compile(r"\\[dwsbDWS.]|\[[^\]]+\][*+?{]|\(\?[:P]|\.[*+]|^\^")
RE_FUNCTIONS = {"compile", "match", "fullmatch", "search", "sub", "subn", "split", "findall", "finditer"}
KIN = {
    r"\d": (r"\w", r"[\d.]", r"[-\d]"), r"\w": (r"\S", r"[\w-]", r"[\w.]", r"\d"), r"\s": (" ", r"\S"),
    r"\S": (r"\w", "."), " ": (r"\s", r"\s+", r"\s*"), ".": (r"\.", r"[\s\S]", r"\S"), "$": (r"\Z", ""), "^": ("",),
    r"\b": ("",),
}  # fmt: skip
FORMAT_FIELD = re.compile(r"(?<!\{)\{([^{}!:]*)(![rsa])?(?::([^{}]*))?\}|%(\(\w+\))?([-+ 0#]*\d*(?:\.\d+)?[sdrfgxe])")
SPECS = ("", ".2f", ".1f", ".0f", ".3f", ",", ",.2f", "d", "02d", "g", "s", ".0%", ".1%", "x", "02x")


def _is_regex(context: EditContext, node: ast.Constant, value: str) -> bool:
    call = context.site.parents[node]
    passed = isinstance(call, ast.Call) and call.args[:1] == [node] and context.text(call.func).startswith("re.")
    return (passed and name_of(call.func) in RE_FUNCTIONS) or bool(LOOKS_LIKE_REGEX.search(value))  # type: ignore[attr-defined]


def _punctuation(context: EditContext) -> list[str]:
    """The punctuation in the failing input, which a pattern may have to accept."""
    live = (value for arrival in context.live.arrivals for value in arrival.values() if isinstance(value, str))
    text = " ".join([*live, context.clues.failure.message, *context.clues.failure.compared])[:2000]
    marks = [mark for mark in dict.fromkeys(text + "-_.+") if not mark.isalnum() and mark.isprintable()]
    return marks[:16]


def _regex_edits(pattern: str, punctuation: list[str]) -> Iterator[tuple[str, float]]:
    pieces = list(REGEX_PIECE.finditer(pattern))[:150]
    for piece, following in zip(pieces, [*pieces[1:], None]):
        head, old, tail, kind = pattern[: piece.start()], piece[0], pattern[piece.end() :], piece.lastgroup
        options = dict.fromkeys(KIN.get(old, ()), 0.6)
        if kind == "quantifier":
            options.update(dict.fromkeys(("*", "+", "?", "", old[:-1] if old[1:].endswith("?") else f"{old}?"), 1.0))
            for number in re.finditer(r"\d+", old):
                changed = (f"{int(number[0]) + 1}", f"{max(int(number[0]) - 1, 0)}", f"1,{number[0]}", f"{number[0]},")
                options.update({old[: number.start()] + count + old[number.end() :]: 0.7 for count in changed})
        elif kind == "set":
            for mark in punctuation:
                spelt = f"\\{mark}" if mark in "\\]^[" else mark
                if mark not in old or mark == "-":
                    options[f"{old[:-1]}{spelt}]" if not old.endswith("-]") else f"{old[:-2]}{spelt}-]"] = 0.8
                options[old[0] + old[1:].replace(mark, "", 1)] = 0.2
            for has, lacks in (("a-z", "A-Z"), ("A-Z", "a-z"), ("a-f", "A-F"), ("A-F", "a-f"), ("a-z", "0-9")):
                options[old if lacks in old else old.replace(has, has + lacks)] = 0.8
            options[old.replace("1-9", "0-9")] = 0.8
        elif old in (r"\w", r"\d", r"\s"):
            options.update({f"[{old}{mark}]": 0.4 for mark in punctuation if mark not in "\\]^["})
        elif old == "(":
            options["(?:"] = 0.4
        is_atom = kind in ("set", "escape") or (kind == "other" and old not in "|^$")
        if is_atom and not (following and following.lastgroup == "quantifier"):
            options.update({old + mark: 0.1 if old.isalnum() else 0.5 for mark in "?+*"})
        if kind != "quantifier" and not (old.isalnum() and head[-1:].isalnum()):
            options.update({before + old: weight for before, weight in ((r"\s*", 0.15), ("-?", 0.08), ("[-+]?", 0.08))})
        yield from ((head + new + tail, weight) for new, weight in options.items())
    if pattern.startswith("^") and pattern.endswith("$"):
        yield rf"\A{pattern[1:-1]}\Z", 0.7
    ends = (f"^{pattern}", f"{pattern}$", rf"{pattern}\b", rf"\b{pattern}", f"(?i){pattern}", f"(?s){pattern}")
    yield from ((whole, 0.6) for whole in ends)


def _compiles(pattern: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return bool(re.compile(pattern))
        except (re.error, Warning, OverflowError):
            return False


@strategy(
    Example("import re\ndef f(a):\n    return re.fullmatch(r'[a-z]+', a)  #!", "r'[a-z-]+'", "assert f('x-y')"),
    Example("import re\ndef f(a):\n    return re.findall(r'\\d{2}', a)  #!", "r'\\d{1,2}'", "assert f('1') == ['1']"),
    depth=1,
)
def wrong_regex(context: EditContext) -> Iterator[Change]:
    for node, old in literals(context):
        if _is_regex(context, node, old):
            edits = dict(_regex_edits(old, _punctuation(context)))
            edits.pop(old, None)
            whole = _compiles(old)  # else it is a part of a pattern, or a template for one
            for new in sorted(edits, key=lambda new: -edits[new])[:400]:
                if not whole or _compiles(new):
                    yield with_value(context, node, new, edits[new])


def _field_edits(field: re.Match[str]) -> Iterator[tuple[str, float]]:
    name, conversion, spec, key, percent = (part or "" for part in field.groups())
    old = percent or spec
    specs = {usual: 0.3 for usual in SPECS if not percent or (usual and usual[0] != "," and usual[-1] != "%")}
    for number in re.finditer(r"\d+", old):
        for digit in range(7):
            specs[f"{old[: number.start()]}{digit}{old[number.end() :]}"] = 0.8 / (1 + abs(digit - int(number[0])))
    specs.update({old[:-1] + kind: 0.5 for kind in "dfgsr" if old[-1:].isalpha() and (percent or kind != "r")})
    specs.update({old.replace(first, second): 0.8 for first, second in ("<>", "><", "^<", "^>")})
    specs.update({f"0{old}": 0.5, f"+{old}": 0.3, f"-{old}" if percent else f",{old}": 0.4})
    for new, weight in specs.items():
        yield (f"%{key}{new}" if percent else _braced(name + conversion, new)), weight
    if not percent:
        yield _braced(name if conversion else f"{name}!r", spec), 0.8


def _braced(name: str, spec: str) -> str:
    return f"{{{name}:{spec}}}" if spec else f"{{{name}}}"


@strategy(
    Example("def f(a):\n    return '%.1f' % a  #!", "'%.2f'", "assert f(1.256) == '1.26'"),
    Example("def f(a):\n    return f'{a} km'  #!", "f'{a:,} km'", "assert f(1000) == '1,000 km'"),
    prior=0.6,
    depth=1,
)
def wrong_format(context: EditContext) -> Iterator[Change]:
    for node in context.site.find(ast.Constant, ast.JoinedStr):
        if isinstance(node, ast.JoinedStr) or isinstance(node.value, str):
            start = context.source.span(node)[0]
            for field in list(FORMAT_FIELD.finditer(context.text(node)))[:8]:
                for new, weight in _field_edits(field):
                    reason = f"format with `{new}` instead of `{field[0]}`"
                    yield Change(start + field.start(), start + field.end(), new, weight, reason)
