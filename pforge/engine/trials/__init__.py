"""Judges candidates: quickly in a warm pytest session where that is faithful, and in a cold one where it is not."""
