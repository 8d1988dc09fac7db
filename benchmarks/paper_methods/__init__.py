"""Four papers' own evaluations, each also without one step at a time."""
