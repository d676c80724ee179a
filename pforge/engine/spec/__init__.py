"""What a project specifies beside its tests: examples, routes, signatures and commands."""
