"""Fitted functions, and the ways of making one for many classes out of several."""
