"""Runs the agents: activation, the registry, replay and the watcher."""
