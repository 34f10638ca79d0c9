"""scikit-learn estimators. Each is a thin wrapper over `solve`, and keeps its `certificate_`."""

from robustsep.estimators.drop_ins import ElasticNet, Lasso, LogisticRegression, Ridge
from robustsep.estimators.kernel import KernelClassifier, KernelRegressor, OneClassDetector
from robustsep.estimators.linear import LinearClassifier, LinearRegressor, RobustClassifier

__all__ = [
    "ElasticNet",
    "KernelClassifier",
    "KernelRegressor",
    "Lasso",
    "LinearClassifier",
    "LinearRegressor",
    "LogisticRegression",
    "OneClassDetector",
    "Ridge",
    "RobustClassifier",
]
