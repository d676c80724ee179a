"""The fixer's dialogue with a model."""
