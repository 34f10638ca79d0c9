"""Mehrotra's predictor-corrector interior-point method."""
