"""Whether the environment can be judged at all."""
