"""One class for each family that the extension knows, such as `Normal` and `StudentT`."""

from ._distribution import FAMILIES

globals().update({family.__name__: family for family in FAMILIES.values()})
__all__ = [family.__name__ for family in FAMILIES.values()]
