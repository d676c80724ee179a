"""Examines a patch that passes the tests, for signs that it is wrong all the same."""
