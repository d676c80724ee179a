"""Makes the tests follow a change to the source that is meant."""
