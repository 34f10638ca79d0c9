"""Losses, penalties, bounds and uncertainty sets. Each owns its mathematics, in one file."""
