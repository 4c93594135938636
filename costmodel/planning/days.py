"""A route's traffic over the day, at points that crowd after each hour begins, where a change of rate is felt."""

import numpy as np

from costmodel.lifetimes.expiry import Floats
from costmodel.planning.markets import Period
from costmodel.units import DAY, HOUR

_EDGES = np.array([0, 20, 60, 150, 300, 600, 1200, 1800, 2700, HOUR])


class Day:
    """Rates are conversations a second, for a route that has one conversation a month."""

    def __init__(self, weights: tuple[float, ...], periods: tuple[Period, ...]) -> None:
        hours = np.array([period.hours for period in periods])
        self.hourly = np.array(weights) / (hours.sum(axis=0) @ weights) / HOUR
        self.is_even = len(set(weights)) == 1
        if self.is_even:
            self.times, self.seconds = np.zeros(1), hours.sum(axis=1, keepdims=True) * HOUR
        else:
            self.times = (np.arange(24)[:, None] * HOUR + (_EDGES[:-1] + _EDGES[1:]) / 2).ravel()
            self.seconds = (hours[:, :, None] * np.diff(_EDGES)).reshape(len(periods), -1)
            """How much of each period each point stands for."""

    def rate(self, window: float = 0, times: Floats | None = None) -> Floats:
        """The mean rate over the `window` seconds before each point."""
        times, window = self.times if times is None else times, max(window, 1e-3)
        return np.maximum(self._started(times) - self._started(times - window), 0) / window

    def weights(self, window: float = 0) -> Floats:
        """The share of requests at each point of each period, if they come up to `window` after their start."""
        weights: Floats = self.seconds * self.rate(window)
        return weights / weights.sum()

    def _started(self, times: Floats) -> Floats:
        by_hour = np.r_[0, np.cumsum(self.hourly)] * HOUR
        started: Floats = times // DAY * by_hour[-1] + np.interp(times % DAY, np.arange(25) * HOUR, by_hour)
        return started
