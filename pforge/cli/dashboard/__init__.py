"""The screen of `pforge top`."""
