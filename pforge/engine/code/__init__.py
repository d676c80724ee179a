"""The project's source as text, syntax and live values."""
