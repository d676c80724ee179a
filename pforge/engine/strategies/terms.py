"""Enumerates expressions bottom-up over live values, and groups them by what they evaluate to.

Only the likeliest member of a group is built on, so the work grows with the number of values and not of expressions.
"""

from __future__ import annotations

import datetime
import decimal
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .edit_context import ATOM, COMPARISON, OR, PRODUCT, SIGN, SUM

NUMBER = (int, float, decimal.Decimal)
AMOUNT = (*NUMBER, datetime.timedelta, datetime.date, datetime.datetime)
SEQUENCE = (str, bytes, list, tuple)
COLLECTION = (list, tuple, set, frozenset, dict)
SIZED = (*SEQUENCE, *COLLECTION)
ANY = (*AMOUNT, *SIZED, bool, type(None))
CLEANERS = ("strip", "lower", "upper", "split")
LONGEST, LARGEST, MEMBERS = 200, 10**18, 30


class Term(NamedTuple):
    text: str
    binds: int
    weight: float
    values: tuple[Any, ...]  # one for each arrival
    varies: bool = True  # it reads a variable


class Form(NamedTuple):
    pattern: str
    binds: int
    needs: tuple[int, ...]  # how tightly each operand must bind
    kinds: tuple[tuple[type, ...], ...]
    apply: Callable[..., Any]
    weight: float


def _call(function: Any, weight: float, *kinds: tuple[type, ...]) -> Form:
    holes = ", ".join(["{}"] * len(kinds))
    return Form(f"{function.__name__}({holes})", ATOM, (OR,) * len(kinds), kinds, function, weight)


def _infix(symbol: str, binds: int, apply: Callable[..., Any], weight: float, *kinds: tuple[type, ...]) -> Form:
    return Form(f"{{}} {symbol} {{}}", binds, (binds + (binds == COMPARISON), binds + 1), kinds, apply, weight)


def _suffix(text: str, apply: Callable[..., Any], weight: float, *kinds: tuple[type, ...]) -> Form:
    return Form("{}" + text, ATOM, (ATOM, *[OR] * (len(kinds) - 1)), kinds, apply, weight)


FORMS = [
    _call(len, 0.6, SIZED), _call(abs, 0.4, NUMBER), _call(int, 0.4, (float, str, bool)), _call(str, 0.3, NUMBER),
    _call(float, 0.2, (str, int)), _call(round, 0.3, (float,)), _call(sum, 0.3, COLLECTION),
    _call(min, 0.2, COLLECTION),
    _call(max, 0.2, COLLECTION), _call(sorted, 0.3, COLLECTION), _call(list, 0.3, SIZED), _call(tuple, 0.2, COLLECTION),
    _call(set, 0.2, COLLECTION), _call(min, 0.15, NUMBER, NUMBER), _call(max, 0.15, NUMBER, NUMBER),
    _call(round, 0.15, (float, decimal.Decimal), (int,)),
    Form("-{}", SIGN, (SIGN,), (NUMBER,), operator.neg, 0.2),
    *(_suffix(f".{name}()", operator.methodcaller(name), 0.25, (str,)) for name in CLEANERS),
    *(_suffix(f".{name}()", operator.methodcaller(name), 0.15, (str,)) for name in ("isdigit", "isalpha", "isspace")),
    _suffix(".startswith({})", str.startswith, 0.3, (str,), (str,)),
    _suffix(".endswith({})", str.endswith, 0.3, (str,), (str,)),
    _suffix(".strip({})", str.strip, 0.1, (str,), (str,)), _suffix(".rstrip({})", str.rstrip, 0.1, (str,), (str,)),
    _suffix(".lstrip({})", str.lstrip, 0.1, (str,), (str,)), _suffix(".join({})", str.join, 0.2, (str,), (list, tuple)),
    _suffix("[{}]", operator.getitem, 0.4, (*SEQUENCE, dict), (int, str)),
    _suffix("[:{}]", lambda whole, end: whole[:end], 0.2, SEQUENCE, (int,)),
    _suffix("[{}:]", lambda whole, start: whole[start:], 0.2, SEQUENCE, (int,)),
    _infix("+", SUM, operator.add, 0.6, (*AMOUNT, *SEQUENCE), (*AMOUNT, *SEQUENCE)),
    _infix("-", SUM, operator.sub, 0.5, AMOUNT, AMOUNT), _infix("*", PRODUCT, operator.mul, 0.4, NUMBER, NUMBER),
    _infix("/", PRODUCT, operator.truediv, 0.25, NUMBER, NUMBER),
    _infix("//", PRODUCT, operator.floordiv, 0.2, NUMBER, NUMBER),
    _infix("%", PRODUCT, operator.mod, 0.2, NUMBER, NUMBER),
    _infix("==", COMPARISON, operator.eq, 0.4, ANY, ANY), _infix("!=", COMPARISON, operator.ne, 0.3, ANY, ANY),
    _infix("<", COMPARISON, operator.lt, 0.4, AMOUNT, AMOUNT),
    _infix("<=", COMPARISON, operator.le, 0.3, AMOUNT, AMOUNT),
    _infix(">", COMPARISON, operator.gt, 0.4, AMOUNT, AMOUNT),
    _infix(">=", COMPARISON, operator.ge, 0.3, AMOUNT, AMOUNT),
    _infix("in", COMPARISON, lambda part, whole: part in whole, 0.3, ANY, SIZED),
    _infix("not in", COMPARISON, lambda part, whole: part not in whole, 0.2, ANY, SIZED),
]  # fmt: skip


def is_plain(value: Any) -> bool:
    """Small data of Python's own types, so that working with it runs none of the project's code."""
    if type(value) in COLLECTION:
        items = [*value, *value.values()] if type(value) is dict else value
        return len(value) <= LONGEST and all(type(item) in ANY and type(item) not in COLLECTION for item in items)
    if type(value) in (str, bytes):
        return len(value) <= 10 * LONGEST
    return type(value) in ANY and (type(value) is not int or abs(value) < LARGEST)


def signature(values: Sequence[Any]) -> str:
    return repr(tuple(values))


def enumerate_terms(leaves: Sequence[Term], most: int) -> dict[str, list[Term]]:
    """About `most` expressions of up to three operations, by signature, each group with its likeliest first."""
    groups: dict[str, list[Term]] = {}

    def keep(terms: Iterator[Term] | Sequence[Term], room: int) -> list[Term]:
        """Add up to `room` terms to the groups, and return those that have a new value."""
        fresh = []
        for _, term in zip(range(room), terms):
            group = groups.setdefault(signature(term.values), [])
            if not group:
                fresh.append(term)
            group.append(term)
        return sorted((term for term in fresh if type(term.values[0]) is not bool), key=lambda term: -term.weight)

    atoms = sorted(leaves, key=lambda term: -term.weight)
    keep(atoms, len(atoms))
    layer = keep(_combined(atoms, atoms), most // 2)
    for room in (most // 3, most // 6):
        layer = keep(_combined(layer, atoms[:10]), room)
    return {key: sorted(group, key=lambda term: -term.weight)[:MEMBERS] for key, group in groups.items()}


def _combined(firsts: Sequence[Term], seconds: Sequence[Term]) -> Iterator[Term]:
    for first in firsts:
        for form in FORMS:
            pairs = [(first, second) for second in seconds if second is not first]
            pairs += [] if firsts is seconds else [(second, first) for second in seconds]
            for operands in pairs if len(form.kinds) == 2 else [(first,)]:
                if term := _applied(form, operands):
                    yield term


def _applied(form: Form, operands: tuple[Term, ...]) -> Term | None:
    weight = form.weight
    for operand, kinds in zip(operands, form.kinds):
        if type(operand.values[0]) not in kinds:
            return None
        weight *= min(operand.weight, 1.0)
    first, last = operands[0], operands[-1]
    constant_on_the_left = form.binds == COMPARISON and not first.varies and "in" not in form.pattern
    if constant_on_the_left or not (first.varies or last.varies):
        return None
    if "=" in form.pattern and type(first.values[0]) is not type(last.values[0]):
        return None
    try:
        values = tuple(map(form.apply, *(operand.values for operand in operands)))
    except (ArithmeticError, LookupError, TypeError, ValueError, AttributeError):
        return None
    texts = (term.text if term.binds >= needs else f"({term.text})" for term, needs in zip(operands, form.needs))
    return Term(form.pattern.format(*texts), form.binds, weight, values) if all(map(is_plain, values)) else None
