"""Native methods for one linear function of the features: two classes, or regression."""
