"""The parts of an answer: fitted functions, witnesses and radii."""
