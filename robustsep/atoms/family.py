"""The atoms that one parameter, such as `loss`, chooses between."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from robustsep.data.errors import unknown

Atom = TypeVar("Atom")


@dataclass(frozen=True, eq=False)
class Family(Generic[Atom]):
    """Each atom's maker, by name. A maker's keyword-only arguments are that atom's parameters."""

    kind: str
    makers: Mapping[str, Callable[..., Atom]]

    @functools.cached_property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """Each atom's parameters, with their defaults."""
        signatures = {name: inspect.signature(maker).parameters.values() for name, maker in self.makers.items()}
        return {name: {p.name: p.default for p in own if p.kind is p.KEYWORD_ONLY} for name, own in signatures.items()}

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        """The parameters of all the atoms."""
        return {name: default for own in self.parameters.values() for name, default in own.items()}

    @functools.cached_property
    def users(self) -> dict[str, str]:
        """The atoms that have each parameter, in words."""
        return {
            name: " or ".join(repr(user) for user, own in self.parameters.items() if name in own)
            for name in self.defaults
        }

    def key(self, name: Any) -> str:
        """Return the name as `makers` has it. None stands for "none"."""
        key = "none" if name is None else name
        if not isinstance(key, str) or key not in self.makers:
            raise unknown(self.kind, name, self.makers)
        return key

    def make(self, name: Any, options: Mapping[str, Any], *context: Any) -> Atom:
        """Make the atom of that name, from those `options` that are its own."""
        key = self.key(name)
        return self.makers[key](*context, **{own: options[own] for own in self.parameters[key] if own in options})
