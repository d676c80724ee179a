"""Turns a folder or a git URL into a request."""
