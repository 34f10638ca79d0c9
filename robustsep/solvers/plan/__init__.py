"""Which method takes which problem, and in which order."""
