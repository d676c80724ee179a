"""Checks a patch against the constraints (Φ): the tests, the rules for patches, and the project's specification."""
