"""The project's files: trees, git, edits as text, and the one way of writing back."""
