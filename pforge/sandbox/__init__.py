"""Launches, confines and pools the engines that run a project's code, and holds their typed client."""
