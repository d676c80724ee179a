"""Running the tests as pytest does, and recording what happened."""
