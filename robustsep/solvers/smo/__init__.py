"""Sequential minimal optimisation on a kernel problem's dual."""
