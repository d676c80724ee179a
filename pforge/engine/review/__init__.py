"""The rules that keep a patch honest, as far as they need the syntax of the code or a run of it."""
