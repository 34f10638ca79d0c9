"""Native methods for many classes."""
