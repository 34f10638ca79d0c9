"""Native methods for the kernel problems."""
