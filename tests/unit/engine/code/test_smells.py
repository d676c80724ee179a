import pytest

from pforge.engine.code.naturalness import naturalness
from pforge.engine.code.sites import sites_of
from pforge.engine.code.smells import smells_of
from pforge.engine.code.source import Source


def odd_lines(text):
    return [site.line for site in sites_of(Source("a.py", text.encode())).values() if list(smells_of(site))]


@pytest.mark.parametrize(
    ("plain", "old", "new", "lines"),
    [
        ("def f(a):\n    a = a.strip()\n    return a", ".strip()", "", [2]),
        ("def f(low, high):\n    pass\nf(low, high)", "\nf(low, high)", "\nf(high, low)", [3]),
        ("def f(end=None): pass\ndef g(end=None): pass\ndef h(end=None): pass", "h(end=None", "h(end=0", [3]),
        ("def f(self, a):\n    self.a = a", "self.a =", "a =", [2]),
        ("def f(a, **options):\n    return g(a, **options)", "g(a, **options)", "g(a)", [2]),
        ("def f(a, b):\n    setattr(a, b, 0)", "(a, b, 0)", "(a, a, 0)", [2]),
    ],
)
def test_a_slip_stands_out_and_plain_code_does_not(plain, old, new, lines):
    assert (odd_lines(plain), odd_lines(plain.replace(old, new))) == ([], lines)


def test_several_unusual_defaults_weigh_no_more_than_one():
    text = "def f(a=None, b=None): pass\ndef g(a=None, b=None): pass\ndef h(a=0, b=0): pass"
    assert len([smell for site in sites_of(Source("a.py", text.encode())).values() for smell in smells_of(site)]) == 1


def factor(text, old, new):
    start = text.rindex(old)
    return naturalness(Source("a.py", text.encode()), start, start + len(old), new, text.count("\n", 0, start) + 1)


def test_the_docstring_and_the_annotation_speak_for_an_edit():
    text = 'def f(a) -> int:\n    """Uses `floor`."""\n    return round(a)\n'
    assert factor(text, "round", "floor") > factor(text.replace("`floor`", "`other`"), "round", "floor")
    assert factor(text, "round(a)", "None") < factor(text.replace("int", "int | None"), "round(a)", "None")


def test_an_edit_that_leaves_a_variable_unread_or_a_key_doubled_is_odd():
    text = "def f(a):\n    b = a[1:]\n    return {'x': b, 'y': a}\n"
    assert factor(text, "b", "a") < factor(text, "b", "b or a")
    assert factor(text, "'y'", "'x'") < factor(text, "'y'", "'z'")
