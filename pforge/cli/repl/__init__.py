"""The parts of `pforge shell`."""
