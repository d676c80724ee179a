"""Static rules that every patch must keep, in the search and in a review."""
