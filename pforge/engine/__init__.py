"""Everything that parses or runs the project's code.

This package runs inside the project's own interpreter (CPython 3.9 and later) under a private name, so it uses
relative imports, the standard library and pytest alone. The host exchanges JSON with it and never imports it.
"""
