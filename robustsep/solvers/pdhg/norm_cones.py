"""The nearest point with ‖axes ∘ w‖ ≤ size, where the square of each variable's move is divided by its step.

Both functions take w ≥ 0 and a guess at the constraint's price, and return w, size and the price. A `size_step` of 0
holds size fixed.
"""

import numpy as np

from robustsep.data.arrays import Array

MAX_STEPS = 50


def onto_box_cone(
    w: Array, steps: Array, size: float, size_step: float, axes: Array, price: float
) -> tuple[Array, float, float]:
    """In the 1-norm. The excess is convex and piecewise linear in the price, so Newton's method ends exactly."""
    rates = steps * axes
    for _ in range(MAX_STEPS):
        used = axes * (w > price * rates)
        slope = used @ rates + size_step
        price, last = max((used @ w - size) / slope, 0.0) if slope else 0.0, price
        if price == last:
            break
    return np.maximum(w - price * rates, 0), size + price * size_step, price


def onto_round_cone(
    w: Array, steps: Array, size: float, size_step: float, axes: Array, price: float
) -> tuple[Array, float, float]:
    """In the 2-norm. The price is for each unit of size, and 1 / ‖axes ∘ w‖ is nearly linear in it."""
    rates, scaled = steps * axes * axes, axes * w
    if np.linalg.norm(scaled) <= size:
        return w, size, 0.0
    if size <= 0 and size_step * np.linalg.norm(scaled / np.where(rates > 0, rates, 1)) <= -size:
        return w * (axes == 0), 0.0, price  # the cone's tip
    for _ in range(MAX_STEPS):
        shrink = 1 / (1 + price * rates)
        squares = (scaled * shrink) ** 2
        norm = np.sqrt(squares.sum())
        excess = 1 - price * size_step - size / norm
        slope = size_step + size * (squares @ (rates * shrink)) / norm**3
        if abs(excess) <= 1e-12 * (1 + price * size_step):
            break
        price = max(price + excess / slope, 0.0) if slope > 0 else 2 * price + 1 / size_step
    return w * shrink, norm, price
