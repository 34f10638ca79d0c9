"""Newton's method, inside an augmented Lagrangian where the problem has kinks."""
