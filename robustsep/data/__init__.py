"""The validated data that every formulation shares, and the error that bad input raises."""
