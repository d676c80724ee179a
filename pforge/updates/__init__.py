"""`pforge fix --update-tests`: makes the tests follow a change that is meant."""
