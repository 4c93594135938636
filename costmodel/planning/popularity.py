"""How often each variant is drawn, in bins of like ones, so that a billion cost no more than a hundred."""

import functools
from typing import NamedTuple

import numpy as np

from costmodel.lifetimes.expiry import Floats
from costmodel.planning.routes import Layer

_BIN = 1.08
"""The ratio of the last rank in a bin to the first, and of the chances of paths that share one."""


class Bins(NamedTuple):
    chance: Floats
    """That a conversation draws one given variant of the bin."""
    share: Floats
    """That it draws any of them."""

    def counts(self) -> Floats:
        return self.share / self.chance


ONE = Bins(np.ones(1), np.ones(1))


@functools.lru_cache(maxsize=256)
def by_rank(variants: float, skew: float) -> Bins:
    """The most popular first."""
    if not skew or variants == 1:
        return Bins(np.array([1 / variants]), np.ones(1))
    ratio = 1 + (_BIN - 1) / max(skew / 1.5, 1)
    lasts = np.unique(np.minimum(np.floor(ratio ** np.arange(np.log(variants) / np.log(ratio) + 2)), variants))
    firsts = np.r_[0, lasts[:-1]] + 1
    counts = lasts - firsts + 1
    # Bins are narrow, so two Gauss points give the mean of a run of ranks.
    middle, deviation = (firsts + lasts) / 2, np.sqrt((counts**2 - 1) / 12)
    weights = ((middle - deviation) ** -skew + (middle + deviation) ** -skew) / 2
    chance = weights / (weights @ counts)
    return Bins(chance, chance * counts)


@functools.lru_cache(maxsize=256)
def of_paths(layers: tuple[Layer, ...]) -> Bins:
    """A path is one variant of each layer."""
    paths = ONE
    for layer in layers:
        own = by_rank(layer.variants, layer.skew)
        chance, share = np.outer(paths.chance, own.chance).ravel(), np.outer(paths.share, own.share).ravel()
        chance = np.maximum(chance, 1e-100)
        _, bin_of = np.unique(np.round(np.log(chance) / np.log(_BIN)), return_inverse=True)
        total = np.maximum(np.bincount(bin_of, share), 1e-300)
        paths = Bins(np.exp(np.bincount(bin_of, share * np.log(chance)) / total), total)
    return paths
