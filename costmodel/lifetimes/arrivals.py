"""How the gaps between requests are spread. Every length here is a multiple of the mean gap."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from costmodel.lifetimes.expiry import TIE, Fades, chance_gone, likely_lifetimes, pings_sent, reach

KINDS = ("poisson", "fixed", "lognormal")
_BINS = 1024


@dataclass(frozen=True, eq=False)
class Arrivals:
    kind: str = "poisson"
    spread: float = 1.5
    recorded: Any = None
    """A log's own gaps over their mean, sorted, when `kind` is `recorded`."""

    @property
    def unbounded_below(self) -> bool:
        """Whether some gaps are short however long the mean is."""
        return self.kind in ("poisson", "lognormal")

    def within(self, limit: Any) -> Any:
        """The chance that a gap is at most `limit`."""
        if self.kind == "poisson":
            return -np.expm1(-limit)
        if self.kind == "fixed":
            return np.where(limit >= 1, 1.0, 0.0)
        if self.kind == "recorded":
            return np.searchsorted(self.recorded, limit, "right") / len(self.recorded)
        from scipy.special import ndtr

        with np.errstate(divide="ignore"):
            return ndtr(np.log(limit) / self.spread + self.spread / 2)

    def mean_capped(self, limit: Any) -> Any:
        """The mean of the shorter of a gap and `limit`."""
        if self.kind == "poisson":
            return -np.expm1(-limit)
        if self.kind == "fixed":
            return np.minimum(limit, 1.0)
        if self.kind == "recorded":
            below = np.r_[0, np.cumsum(self.recorded)][np.searchsorted(self.recorded, limit, "right")]
            return below / len(self.recorded) + limit * (1 - self.within(limit))
        return self.within(limit / np.exp(self.spread**2)) + limit * (1 - self.within(limit))

    def alive(self, ttl: Any, fades: Fades, mean_gap: Any, pinged: Any = 0) -> Any:
        """The chance that a gap ends while a renewing entry lives. Pings cover its first `pinged` seconds."""
        if self.kind == "fixed" and fades:
            return 1 - chance_gone(mean_gap - pinged, ttl, fades)
        lifetimes = likely_lifetimes(ttl, fades)
        return sum(self.within(reach(each + pinged) / mean_gap) for each in lifetimes) / len(lifetimes)

    def pings(self, limit: Any, every: Any) -> Any:
        """The mean number of pings in a gap: the k-th goes out if the gap outlasts k intervals."""
        if self.kind == "fixed":
            return pings_sent(1.0, limit, every)
        if self.kind == "poisson":
            return np.exp(-every) * np.expm1(-limit * every) / np.expm1(-every)
        return sum((1 - self.within(k * every * TIE)) * (k <= limit) for k in range(1, int(np.max(limit)) + 1))

    def sums_within(self, limits: Any, most: int) -> Any:
        """For each limit, the chance that 0, 1, ... `most` gaps in a row all fit in it."""
        counts = np.arange(most + 1)
        if self.kind == "fixed":
            return (counts <= limits[:, None]).astype(float)
        if self.kind == "poisson":
            log_factorial = np.cumsum(np.log(np.maximum(counts, 1)))
            exactly = np.exp(counts * np.log(limits[:, None]) - limits[:, None] - log_factorial)
            return np.maximum(1 - np.cumsum(exactly, axis=1) + exactly, 0)
        return np.array([self._convolved(limit, counts) for limit in limits])

    def _convolved(self, limit: float, counts: Any) -> Any:
        """No closed form exists, so convolve on a grid. Damping keeps long sums from wrapping around."""
        grid = np.arange(_BINS + 1)
        step = limit / (_BINS + 0.5)
        # Averaging the distribution function over each cell keeps the mean of gaps far shorter than a cell.
        offsets = (np.arange(8) + 0.5) / 8
        cumulative = self.within((grid[:, None] + offsets) * step).mean(axis=1)
        cumulative[0] = self.within((np.arange(512) + 0.5) / 512 * step).mean()
        damping = np.exp(-6.0 * grid / _BINS)
        gap = np.fft.rfft(np.diff(cumulative, prepend=0) * damping, 4 * _BINS)
        window = np.conj(np.fft.rfft(1 / damping, 4 * _BINS)) / (2 * _BINS)
        window[[0, -1]] /= 2
        knots, chances, power, stride = [0], [1.0], np.ones_like(gap), 1
        while knots[-1] < counts[-1] and chances[-1] > 1e-9:
            if knots[-1] >= 64 * stride:
                gap, stride = gap * gap, stride * 2
            power *= gap
            knots.append(knots[-1] + stride)
            chances.append(float((power @ window).real))
        chances[1] = float(self.within(limit))
        return np.clip(np.interp(counts, knots, chances, right=0), 0, 1)
