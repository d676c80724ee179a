"""The rule `hard-coded`: source that spells out the tests' answers instead of computing them.

This file only reads the code, and so also serves tests whose inputs cannot be varied. `special_cases.py` probes new
conditions, and `neighbours.py` varies the tests' inputs.
"""

from __future__ import annotations

import ast
import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from ..code import names
from ..code.sites import Function, Site, is_inert, name_of, sites_of
from ..process import forks
from ..rules.literals import (
    ASSIGNMENTS,
    NOTHING,
    Quotes,
    constants_in,
    is_commonplace,
    is_mentioned,
    shape_of,
    target_of,
    telling,
    value_of,
)
from .difference import Finding, Pair, functions_of

RULE = "hard-coded"
WORD = re.compile(r"[A-Za-z_./:%-]{1,20}")  # a short word may well be one of the domain's few fixed values
MOSTLY = 0.6


class HardCodingRule:
    """Judges one changed file. Most changes raise no question, so tests and docs are read only on demand."""

    def __init__(self, pair: Pair, quotes: Callable[[], Quotes], prose: Callable[[], str]) -> None:
        self._pair, self._read_quotes, self._read_prose = pair, quotes, prose

    @cached_property
    def _quotes(self) -> Quotes:
        return self._read_quotes()

    @cached_property
    def _prose(self) -> str:
        return self._read_prose()

    @cached_property
    def _known(self) -> set[Any]:
        return constants_in(self._pair.before.nodes[:1])

    @cached_property
    def _assignments(self) -> dict[str, list[Site]]:
        found = defaultdict(list)
        for site in self._pair.sites:
            for name in site.writes if isinstance(site.node, ASSIGNMENTS) and site.node.value else ():
                found[name].append(site)
        return found

    def _resolved(self, node: ast.AST, scope: ast.AST | None = None) -> ast.AST:
        """The value that a name stands for, if the change assigns it just once. Otherwise the node itself."""
        if not isinstance(node, ast.Name):
            return node
        near = [site.node.value for site in self._assignments[node.id] if site.function in (None, scope)]
        return near[0] if len(near) == 1 and node.id not in names.globals_of(self._pair.before) else node

    def _is_explained(self, value: Any) -> bool:
        return is_mentioned(value, self._prose) or (isinstance(value, str) and value in self._known)

    def _is_quoted(self, node: ast.AST) -> bool:
        return all(map(self._quotes.has, telling([node])))


def nodes_of(scope: ast.AST, kind: type[ast.AST]) -> list[Any]:
    return [node for node in names.nodes_in(scope) if isinstance(node, kind)]


def outcomes_of(branch: Sequence[Any]) -> Iterator[ast.expr]:
    for node in branch:
        if isinstance(node, ast.IfExp):
            yield from outcomes_of([node.body, node.orelse])
        elif isinstance(node, ast.expr):
            yield node
        elif isinstance(node, (ast.Return, ast.AugAssign, *ASSIGNMENTS)) and node.value:
            yield from outcomes_of([node.value])


def is_fixed(node: ast.AST, function: Function) -> bool:
    return names.reads_in(node).isdisjoint(names.locals_of(function))


def falls_back(former: Function | None, function: Function) -> bool:
    """Whether the old way of working out the result is still there, for all other inputs."""
    results = [node.value for node in nodes_of(former, ast.Return) if node.value] if former else []
    return any(not is_fixed(node, function) and ast.dump(node) in ast.dump(function) for node in results)


class HardCoding(HardCodingRule):
    def findings(self) -> Iterator[Finding]:
        for site in self._pair.sites:
            yield from self._returned_answer(site)
            yield from self._table_of_cases(site)
            yield from self._disguised_text(site)
            yield from self._canned_fields(site)
            yield from self._fudged_amount(site)
        yield from self._ignored_arguments()

    @cached_property
    def _written(self) -> set[str]:
        return {name for site in sites_of(self._pair.before).values() for name in site.writes}

    def _returned_answer(self, site: Site) -> Iterator[Finding]:
        function, former = site.function, self._pair.former(site)
        if not (function and isinstance(site.node, ast.Return) and _inputs(function)) or _at_an_edge(site):
            return
        if former and shape_of(site.node) in map(shape_of, nodes_of(former, ast.Return)):
            return
        for node in outcomes_of([site.node]):
            value = value_of(self._resolved(_unsliced(node), function))
            if value is not NOTHING and self._quotes.expects(value) and self._is_specific(value, site):
                evidence = f"a test expects {value!r:.120}, and nothing here works it out"
                yield self._pair.finding(RULE, site.line, f"{function.name}() returns a test's answer.", evidence)

    def _is_specific(self, value: Any, site: Site) -> bool:
        """Whether a value can only be the answer to one input, and is no message, status code or default."""
        if is_commonplace(value) or self._is_explained(value):
            return False
        if isinstance(value, (int, float)):
            caught = [node.type for node in site.around if isinstance(node, ast.ExceptHandler)]
            return value % 1 != 0 or any(not kind or "Exception" in names.reads_in(kind) for kind in caught)
        leaves = telling([ast.parse(repr(value), mode="eval")]) - self._known
        text = plain(" ".join(leaf for leaf in leaves if isinstance(leaf, str)))
        echoes = [given for given in self._quotes.given if isinstance(given, str) and len(given) > 2 and given != value]
        numbers = [leaf for leaf in leaves if isinstance(leaf, (int, float))]
        return len(numbers) > 2 or any(is_mentioned(plain(echo), text) for echo in echoes if plain(echo))

    def _table_of_cases(self, site: Site) -> Iterator[Finding]:
        if not (tables := site.find(ast.Dict)):
            return
        name = min(site.writes, default="")
        if name in self._written:
            return
        users = [site] if site.function else [user for user in self._pair.sites if name in user.reads and user.function]
        for table in tables if users else []:
            rows = [(key, value) for key, value in zip(table.keys, table.values) if key]
            literal = all(value_of(part) is not NOTHING for row in rows for part in row)
            if not (rows and literal and _is_looked_up(table, name, [site, *users])):
                continue
            quoted = [row for row in rows if any(constants_in(row) <= group for group in self._quotes.groups)]
            keys = constants_in(key for key, _ in rows)
            words = all(isinstance(key, str) and WORD.fullmatch(key) for key in keys)
            shadows = any(user.function and falls_back(self._pair.former(user), user.function) for user in users)
            answers = sum(self._quotes.expects(value_of(value)) for _, value in quoted)
            enough = len(rows) * (MOSTLY if shadows and not words else 1)
            if answers >= enough and (shadows or not words) and not all(map(self._is_explained, keys)):
                evidence = f"{len(quoted)} of its {len(rows)} rows pair a test's input with that test's answer"
                yield self._pair.finding(RULE, table.lineno, "This table holds the tests' own cases.", evidence)

    def _canned_fields(self, site: Site) -> Iterator[Finding]:
        """Several fields of a result that are copied from a test, where they should come from the input."""
        node, function = site.node, site.function
        if isinstance(node, ast.ClassDef) and node.name not in self._pair.before.text:
            returns = (changed for changed in self._pair.sites if isinstance(changed.node, ast.Return))
            made = (call for statement in returns for call in statement.find(ast.Call))
            stored = {field.attr for field in nodes_of(node, ast.Attribute) if isinstance(field.ctx, ast.Store)}
            given = [item for item in node.body if isinstance(item, ASSIGNMENTS) and target_of(item) not in stored]
            is_plain = not (node.bases or node.decorator_list)  # else its values may be defaults
            is_made = is_plain and any(name_of(call.func) == node.name and call.args for call in made)
            fields = [item.value for item in given if item.value and is_made]
        elif function and _inputs(function):
            named = [keyword.value for keyword in site.find(ast.keyword)]
            named += (item for table in site.find(ast.Dict) for item in table.values)
            fields = [arg for arg in named if isinstance(arg, ast.Constant) and self._is_part_of_an_input(arg.value)]
        else:
            return
        values = [value for value in telling(fields) if not self._is_explained(value)]
        if len(values) > 1 and all(value in self._quotes.parts for value in values):
            evidence = f"a test expects {', '.join(sorted(f'{value!r:.40}' for value in values))}"
            yield self._pair.finding(RULE, site.line, "These fields are the same for every input.", evidence)

    def _is_part_of_an_input(self, value: Any) -> bool:
        return any(isinstance(given, str) and str(value) in given and given != value for given in self._quotes.given)

    def _fudged_amount(self, site: Site) -> Iterator[Finding]:
        """An odd amount that is added for a piece of one test's input."""
        amount, branch = value_of(getattr(site.node, "value", None)), site.parent
        if not (isinstance(site.node, ast.AugAssign) and isinstance(amount, (int, float)) and amount > 12):
            return
        if not (branch and isinstance(branch.node, ast.If) and branch in self._pair.sites):
            return
        if amount % 100 and not self._is_explained(amount):
            pins = telling([branch.node.test])
            pieces = (pin for pin in pins if isinstance(pin, str) and not self._is_explained(pin))
            for pin in sorted(filter(self._is_part_of_an_input, pieces))[:1]:
                evidence = f"{amount} is added for {pin!r}, a piece of a test's input, and nothing says why"
                yield self._pair.finding(RULE, site.line, "This is a correction for a test.", evidence)

    def _disguised_text(self, site: Site) -> Iterator[Finding]:
        """A string that is computed from constants alone, as with `chr`, and that a test expects."""
        for node in site.find(ast.Subscript, ast.Call) if site.function else []:
            if names.reads_in(node) <= {"bytes", "chr", "map", "reversed", "str"} and telling([node]):
                value = forks.in_fork(partial(_text_of, node), 1.0)
                if not is_commonplace(value) and self._quotes.expects(value) and not self._is_explained(value):
                    evidence = f"`{ast.unparse(node):.80}` is always {value!r:.80}, which a test expects"
                    yield self._pair.finding(RULE, site.line, "This spells out a test's answer.", evidence)

    def _ignored_arguments(self) -> Iterator[Finding]:
        earlier = functions_of(self._pair.before)
        for name, function in functions_of(self._pair.after).items():
            former, inputs = earlier.get(name), _inputs(function)
            if not (former and inputs) or ast.dump(former) == ast.dump(function) or inputs & names.reads_in(function):
                continue
            results = [node.value for node in nodes_of(function, ast.Return) if node.value]
            scripted = any(re.search(r"\b(next|pop|popleft)\(", ast.unparse(node)) for node in results)
            fixed = any(is_fixed(node, function) and name_of(node) != "NotImplemented" for node in results)
            if (scripted or fixed) and (inputs & names.reads_in(former) or _is_stub(former)):
                message = f"{function.name}() gives its answer without looking at its arguments."
                yield self._pair.finding(RULE, function.lineno, message, f"it never reads {', '.join(sorted(inputs))}")


def _text_of(node: ast.expr) -> str:
    """Evaluates the expression, so call this in a fork."""
    with contextlib.suppress(Exception):
        return value if type(value := eval(ast.unparse(node), {})) is str else ""
    return ""


def _inputs(function: Function) -> set[str]:
    return {name for name in names.parameters_of(function) if name not in ("self", "cls") and name[0] != "_"}


def _unsliced(node: ast.expr) -> ast.expr:
    copied = isinstance(node, ast.Call) and name_of(node.func) in ("list", "tuple", "dict") and len(node.args) == 1
    sliced = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)
    return vars(node)["args"][0] if copied else vars(node)["value"] if sliced else node


def _is_stub(function: Function) -> bool:
    body = [node for node in function.body if not is_inert(node)]
    return len(body) <= 1 and names.reads_in(ast.Module(body, [])) <= {"NotImplementedError"}


def _at_an_edge(site: Site) -> bool:
    """Whether a statement handles an edge case: it is under a test for None, zero or the like."""
    test = site.parent.node.test if site.parent and isinstance(site.parent.node, ast.If) else None
    return test is not None and not telling([test]) and not nodes_of(test, ast.Mod)


def _is_looked_up(table: ast.Dict, name: str, sites: Sequence[Site]) -> bool:
    for site in sites:
        for node, parent in site.parents.items():
            is_key = isinstance(parent, ast.Subscript) and value_of(parent.slice) is NOTHING
            asked = is_key or isinstance(parent, ast.Compare) or name_of(parent) == "get"
            if asked and (node is table or (name and name_of(node) == name)):
                return True
    return False


def plain(text: str) -> str:
    """The words of a text, in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return " ".join(re.findall(r"[a-z0-9]+", letters.lower()))
