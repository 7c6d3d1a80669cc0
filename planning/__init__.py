"""A request becomes a Layout."""
