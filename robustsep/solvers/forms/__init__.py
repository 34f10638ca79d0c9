"""Problems as the native methods see them, and the way back to a point."""
