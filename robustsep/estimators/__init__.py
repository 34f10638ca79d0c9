"""scikit-learn estimators. Each is a thin wrapper over `solve`, and keeps its `certificate_`."""

from robustsep.estimators.kernel import KernelClassifier, KernelRegressor, OneClassDetector
from robustsep.estimators.linear import LinearClassifier, LinearRegressor, RobustClassifier

__all__ = [
    "KernelClassifier",
    "KernelRegressor",
    "LinearClassifier",
    "LinearRegressor",
    "OneClassDetector",
    "RobustClassifier",
]
