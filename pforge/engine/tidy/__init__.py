"""The half of `pforge tidy` that parses the project."""
