"""Reflectors show what happens, and run no logic."""
