"""Follows an operand of a check back to where its value is written."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..code.sites import Function, name_of
from .checks import Check
from .literals import value_of

CHECKER = re.compile(r"(?i).*(assert|check|equal|verify|compare|expect).*")
Origin = tuple[ast.expr, ast.expr]  # the node to replace, and the node that gives the old value


def operands_of(statement: ast.AST, calls_a_helper: bool = False) -> list[ast.expr]:
    """What a check compares. For a call of a helper that is all its arguments, the likeliest to be expected last."""
    if isinstance(statement, ast.Assert) and isinstance(test := statement.test, ast.Compare) and len(test.ops) == 1:
        return [test.left, *test.comparators]
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not (isinstance(call, ast.Call) and (calls_a_helper or CHECKER.fullmatch(name_of(call.func)))):
        return []
    keywords = sorted(call.keywords, key=lambda keyword: "expect" in (keyword.arg or ""))
    found = [*call.args, *(keyword.value for keyword in keywords)]
    return found if len(found) > 1 else []


def of(check: Check, operand: ast.expr) -> Iterator[Origin]:
    """A name that the test also uses as an input is replaced in the check itself, or not at all."""
    function = check.site.function
    if not (isinstance(operand, ast.Name) and function):
        yield operand, operand
        return
    stores = sorted(node.lineno for node in _uses(function, operand.id) if isinstance(node.ctx, ast.Store))
    first = max((line for line in stores if line < operand.lineno), default=0)
    last = min((line for line in stores if line > operand.lineno), default=function.end_lineno or 0)
    checked = {part for node in ast.walk(function) for part in _checked_by(node)}
    loads = (node for node in _uses(function, operand.id) if isinstance(node.ctx, ast.Load))
    is_input = any(node not in checked and first < node.lineno <= last for node in loads)
    cells = list(_cells(check, function, operand.id)) or list(_entered(check, function, operand.id))
    if cells and not is_input:
        ordinal = int(check.test.key.rpartition("#")[2] or 0) % len(cells)  # most often the test's own row
        yield from ((cell, cell) for cell in [cells[ordinal], *cells[:ordinal], *cells[ordinal + 1 :]])
    elif not cells and (value := _assigned(check, operand)) is not operand:
        yield operand if is_input else value, value
    elif not cells:
        yield operand, operand


def _uses(scope: ast.AST, name: str) -> list[ast.Name]:
    return [node for node in ast.walk(scope) if isinstance(node, ast.Name) and node.id == name]


def _checked_by(statement: ast.AST) -> list[ast.AST]:
    """With an assertion's message, and what is printed."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    aside = call if isinstance(call, ast.Call) and name_of(call.func) == "print" else getattr(statement, "msg", None)
    operands = operands_of(statement)
    loose = [
        node.args[0] for node in operands if isinstance(node, ast.Call) and name_of(node.func) == "approx" and node.args
    ]
    return [*operands, *loose, *(ast.walk(aside) if aside else ())]


def _assigned(check: Check, node: ast.expr) -> ast.expr:
    """The value that a name was last given, in the test or else in its module. Any other node stands for itself."""
    assert check.source.tree
    local = ast.walk(check.site.function) if check.site.function else ()
    for scope in (local, check.source.tree.body) if isinstance(node, ast.Name) else ():
        earlier = [one for one in scope if isinstance(one, ast.Assign) and one.lineno < node.lineno]
        if found := [one for one in earlier if list(map(ast.unparse, one.targets)) == [name_of(node)]]:
            return max(found, key=lambda one: one.lineno).value
    return node


def _cells(check: Check, function: Function, name: str) -> Iterator[ast.expr]:
    """The name's column in the table of a loop around the check, or in the test's parameters."""
    tables = [
        (list(map(name_of, getattr(site.node.target, "elts", [site.node.target]))), site.node.iter)
        for site in check.around()
        if isinstance(site.node, ast.For)
    ]
    owners = [
        function,
        *(node for node in check.source.nodes if isinstance(node, ast.ClassDef) and function in node.body),
    ]
    for mark in (mark for owner in owners for mark in owner.decorator_list if isinstance(mark, ast.Call)):
        for header in value_of(mark.args[0]) if name_of(mark.func) == "parametrize" and len(mark.args) > 1 else ():
            tables.append((re.findall(r"\w+", header) if isinstance(header, str) else list(header), mark.args[1]))
    for columns, table in [pair for pair in tables if name in pair[0]][:1]:
        for row in _rows(check, table):
            is_param = isinstance(row, ast.Call) and name_of(row.func) == "param"
            cells = getattr(row, "args", []) if is_param else getattr(row, "elts", []) if columns[1:] else [row]
            yield from cells[columns.index(name) :][:1]


def _entered(check: Check, function: Function, name: str) -> Iterator[ast.expr]:
    """For `with expectation as name`, the argument in each row such as `nullcontext(3)`."""
    for item in (item for site in check.around() if isinstance(site.node, ast.With) for item in site.node.items):
        if item.optional_vars and name_of(item.optional_vars) == name:
            for cell in _cells(check, function, name_of(item.context_expr)):
                yield cell.args[0] if isinstance(cell, ast.Call) and len(cell.args) == 1 else cell


def _rows(check: Check, table: ast.expr) -> list[ast.expr]:
    if isinstance(table, ast.Call) and isinstance(table.func, ast.Attribute) and table.func.attr == "items":
        mapping = _assigned(check, table.func.value)
        pairs = zip(mapping.keys, mapping.values) if isinstance(mapping, ast.Dict) else ()
        return [ast.Tuple([key, value], ast.Load()) for key, value in pairs if key]
    return getattr(_assigned(check, table), "elts", [])
