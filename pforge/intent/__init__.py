"""Turns a request in plain words into a typed intent."""
