"""Repairs a string: takes another from the file or a key that exists, rewords it, or mends a typo or its prefix."""

from __future__ import annotations

import ast
import builtins
import re
import string
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..code import names
from ..code.source import parse
from . import ingredients, wording
from .edit_context import Change, EditContext, Example, strategy

OPENING = re.compile(r"""([A-Za-z]*)("{3}|'{3}|"|')""")
LITERAL = re.compile(OPENING.pattern + r"(?:\\.|[^\\])*?\2", re.DOTALL)
SEPARATORS = ("", " ", "\n", ",", ", ", ".", "-", "_", "/", ":")
PAIRS = ("<>", "()", "[]", "{}", "+*", "+-", "*?", "^$", "'\"", "/\\", ",.", "-_", ":;")


def _written(context: EditContext, node: ast.Constant, value: str | bytes) -> str:
    """The value as a literal, in the quotes that the old one has where they can hold it."""
    opening = OPENING.match(context.text(node))
    if not opening:
        return repr(value)
    prefix, quote = opening.groups()
    body = value.decode("latin-1") if isinstance(value, bytes) else value
    if "r" in prefix.lower() and body.isprintable() and quote not in body and not body.endswith("\\"):
        return f"{prefix}{quote}{body}{quote}"
    plain = ascii(value) if context.text(node).isascii() else repr(value)
    inner = plain[plain.index(plain[-1]) + 1 : -1]
    return plain if quote[0] in inner or "\\'" in inner else f"{prefix.strip('rR')}{quote}{inner}{quote}"


def _keys_near(context: EditContext, node: ast.Constant) -> list[str]:
    """The keys and attribute names of the objects in the same expression."""
    parent = context.site.parents[node]
    keys: list[object] = []
    for neighbour in ast.walk(parent) if isinstance(parent, ast.expr) else []:
        if isinstance(neighbour, (ast.Name, ast.Attribute)):
            value = context.value(neighbour)
            if isinstance(value, (Mapping, set, frozenset, list, tuple)):
                keys += sorted(list(value)[:200], key=lambda key: key if isinstance(key, str) else "")
            elif isinstance(value, str) and isinstance(parent, ast.Compare):
                keys += context.live.samples(context.text(neighbour))
            elif isinstance(parent, ast.Call) and context.text(parent.func).endswith("attr"):
                keys += dir(value)
    return [key for key in keys if isinstance(key, str)]


def literals(context: EditContext) -> Iterator[tuple[ast.Constant, str]]:
    for node in context.site.find(ast.Constant):
        if isinstance(node.value, (str, bytes)) and len(node.value) < 400:
            yield node, node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value


def with_value(context: EditContext, node: ast.Constant, value: str, weight: float) -> Change:
    text = _written(context, node, value.encode("latin-1", "replace") if isinstance(node.value, bytes) else value)
    return context.substitute(node, text, weight)


@strategy(
    Example("def f(d):\n    return d['nmae']  #!", "d['name']", "assert f({'name': 1})"),
    Example("def f(a):\n    return 'Helo, ' + a  #!", "'Hello, '", "assert f('Al') == 'Hello, Al'"),
    Example('def f(a):\n    return "-".join(a)  #!', '" ".join', "assert f('xy') == 'x y'"),
    Example(
        "def f(a):\n    return 'Bad name: %s' % a  #!",
        "'There is no user called %s.'",
        "assert f('Al') == 'There is no user called Al.'",
    ),
    prior=1.1,
)
def wrong_string(context: EditContext) -> Iterator[Change]:
    found = list(literals(context))
    if not found:
        return
    differences = wording.slips(context.clues.failure)
    others = ingredients.constants(context, str)
    others.update({key.decode("latin-1"): weight for key, weight in ingredients.constants(context, bytes).items()})
    for node, old in found:
        options = defaultdict(float, dict.fromkeys(SEPARATORS, 0.5 if len(old) < 3 else 0.05))
        for value, weight in others.items():
            if len(value) <= 2 * len(old) + 8:
                options[value] += weight * names.likeness(old, value) ** 1.5 / (1 + abs(len(value) - len(old)) / 4)
        for value in (old.lower(), old.upper(), old.capitalize(), old.strip(), old + " ", old[:-1], old[1:]):
            options[value] += 1
        for value in _keys_near(context, node):
            options[value] += names.likeness(old, value)
        for actual, expected in differences:
            if actual in old:
                for value in (old.replace(actual, expected, 1), expected.join(old.rsplit(actual, 1))):
                    options[value] += 2
        for value in wording.rewordings(context.clues.failure, old):
            options[value] += 6 if len(old) > 2 else 1  # a short string is found anywhere
        options.pop(old, None)
        boost = 3.0 if context.blames(old) or (len(old) > 2 and old in context.said) else 1.0
        for value, weight in ingredients.likeliest(options, 4000 // len(found) + 8).items():
            yield with_value(context, node, value, weight).boosted(boost)


@strategy(
    Example("def f(a):\n    return f'Helo, {a}'  #!", "f'Hello, {a}'", "assert f('Al') == 'Hello, Al'"),
    Example("def f(a):\n    return f'{a} left'  #!", "f'Only {a} in stock!'", "assert f(2) == 'Only 2 in stock!'"),
)
def wrong_template(context: EditContext) -> Iterator[Change]:
    for node in context.site.find(ast.JoinedStr):
        start, text = context.source.span(node)[0], context.text(node)
        for actual, expected in wording.slips(context.clues.failure):
            for match in list(re.finditer(re.escape(actual), text[2:-1]))[:3]:
                new = text[: match.start() + 2] + expected.replace("\n", "\\n") + text[match.end() + 2 :]
                yield Change(start, start + len(text), new, 0.3, f"write `{expected}` instead of `{actual}`")
        if opening := OPENING.match(text):
            for new in wording.rewordings(context.clues.failure, text[opening.end() :].removesuffix(opening[2])):
                yield context.substitute(node, opening[0] + new.replace("\n", "\\n") + opening[2], 2.0)


def _is_a_template(context: EditContext, literal: str) -> bool:
    """Whether the literal, with an `f` before it, would have fields that use only names which exist here."""
    tree = parse(f"f{literal}", "eval") if "{" in literal else None
    used = names.reads_in(tree) if tree else set()
    return bool(used) and used <= {*context.variables, *names.globals_of(context.source), *dir(builtins)}


@strategy(
    Example("def f(a):\n    return 'Hi {a}'  #!", "f'Hi {a}'", "assert f('Al') == 'Hi Al'"),
    Example("def f(a):\n    return f'{a}, ' '{a + 1}, ' '{a + 2}'  #!", "f'{a + 2}'", "assert f(1) == '1, 2, 3'"),
)
def missing_f_prefix(context: EditContext) -> Iterator[Change]:
    for node in context.site.find(ast.Constant, ast.JoinedStr):
        written = LITERAL.finditer(context.source.text, *context.source.span(node))  # adjacent literals are one node
        plain = [literal for literal in written if _is_a_template(context, literal[0])]
        if plain and not context.is_owner(node):
            pieces = [(literal.start(), literal.start(), "f") for literal in plain]
            unfilled = any(field in context.said for field in wording.FIELD.findall(plain[0][0]))
            yield context.together(pieces, 1.0, "make it an f-string").boosted(10.0 if unfilled else 1.0)


@strategy(
    Example("import re\ndef f(a):\n    return re.findall(r'\\d*', a)  #!", "r'\\d+'", "assert f('a12') == ['12']"),
    Example("def f(a):\n    return a.encode('uft8')  #!", "'utf8'", "assert f('a') == b'a'"),
    prior=0.4,
    depth=1,
)
def slip_in_a_string(context: EditContext) -> Iterator[Change]:
    for node, old in literals(context):
        for index, letter in enumerate(old[:120]):
            head, tail = old[:index], old[index + 1 :]
            options = {head + tail: 1.0, head + tail[:1] + letter + tail[1:]: 1.0, head + letter.swapcase() + tail: 0.5}
            options.update({head + pair.replace(letter, "") + tail: 1.0 for pair in PAIRS if letter in pair})
            options[head + letter * 2 + tail] = 0.5
            if len(old) < 3:
                options.update({f"{head}{letter}{added}{tail}": 0.1 for added in string.ascii_letters})
            if letter.isdigit():
                options.update({f"{head}{digit}{tail}": 0.5 for digit in range(10)})
            options.pop(old, None)
            yield from (with_value(context, node, *option) for option in options.items())
