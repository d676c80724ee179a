"""What a model is told of its task, and of the form of its answers."""

from pforge.llm.texts import ONLY_DATA

FORM = f"""{ONLY_DATA}

Answer with one or more blocks of this form. The SEARCH lines must stand exactly once in the file. Leave SEARCH empty \
to add to the end of a file, or to make a new module in one of the source's packages.

path/of/file.py
<<<<<<< SEARCH
the lines as they are
=======
the lines as they should be
>>>>>>> REPLACE

If you must know more first, answer only with lines of these forms:
SHOW path/of/file.py:120-180
FIND some text
RUN an expression
RUN sees the names that the first failing test has at its end. For several statements, or a test of your own, put a \
fenced block under the word."""

REPAIR = f"""You mend a Python project whose tests fail. Mend the cause, for all inputs and as its maintainer would, \
and change nothing else. Edits to tests are refused, and so is code that knows the tests' values or that it is being \
tested. {FORM}"""

UPDATE = f"""The source of a Python project has changed on purpose, and its tests are behind. Make the failing tests \
expect what the source does now, as strictly as before. Edits to the source are refused, and so is a test that is \
removed or marked, or checks less. {FORM}"""

OPINION = """Passing the tests does not make that patch right: it may fit them by accident, mend the wrong place, \
break a case that they miss, or be incomplete. Work out the cause yourself. Then answer in one of three ways:
- The line `CONFIRM: why`, if a maintainer would merge the patch as it is.
- Blocks for a better patch. They replace it, and apply to the files as shown, without it.
- The line `REJECT: why`, if it is wrong and you have nothing better."""
