"""The losses, by name."""

from robustsep.atoms.family import Family
from robustsep.atoms.losses.class_loss import ClassLoss
from robustsep.atoms.losses.crammer_singer import CrammerSinger
from robustsep.atoms.losses.epsilon_insensitive import EpsilonInsensitive, SquaredEpsilonInsensitive
from robustsep.atoms.losses.hinge import Hinge, SquaredHinge
from robustsep.atoms.losses.huber import Huber
from robustsep.atoms.losses.logistic import Logistic
from robustsep.atoms.losses.loss import Loss
from robustsep.atoms.losses.multinomial import Multinomial
from robustsep.atoms.losses.quantile import Quantile
from robustsep.atoms.losses.squared import Squared

_ALL = (Hinge, SquaredHinge, Logistic, Squared, EpsilonInsensitive, SquaredEpsilonInsensitive, Huber, Quantile)

LOSSES: Family[Loss] = Family("loss", {kind.name: kind for kind in _ALL})
MARGIN_LOSSES: Family[Loss] = Family(
    "classification loss", {kind.name: kind for kind in _ALL if not kind.is_regression}
)
REGRESSION_LOSSES: Family[Loss] = Family("regression loss", {kind.name: kind for kind in _ALL if kind.is_regression})
CLASS_LOSSES: Family[ClassLoss] = Family("multiclass loss", {kind.name: kind for kind in (CrammerSinger, Multinomial)})
HINGE = Hinge()
