"""A problem's dual, derived from its tree, and both written as a lecturer would. No proof rests on this."""
