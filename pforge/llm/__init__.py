"""The model tier. Nothing here runs unless the user has named a model."""
