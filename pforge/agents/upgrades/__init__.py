"""Follows an upgrade: fetches earlier versions of the library, and has an engine migrate the source."""
