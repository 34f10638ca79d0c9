"""The checker: bounds on the optimum, recomputed from the data. It imports no solver and believes none."""
