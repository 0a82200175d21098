"""The laws of the step by which the constant-mutation operator moves a constant."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from balmer.formula.arrays import Floats
from balmer.theory.checks import check_positive


@dataclass(frozen=True)
class Proposal(ABC):
    """A step that is symmetric about 0. Subclass it to study another shape."""

    width: float

    def __post_init__(self) -> None:
        check_positive("width", self.width)

    @abstractmethod
    def cdf(self, step: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, q: Floats) -> Floats: ...


class Uniform(Proposal):
    """A step uniform on [-width / 2, width / 2]."""

    def cdf(self, step: Floats) -> Floats:
        return np.clip(step / self.width + 0.5, 0, 1)

    def quantile(self, q: Floats) -> Floats:
        return (q - 0.5) * self.width


class Gaussian(Proposal):
    """A Gaussian step whose standard deviation is `width`."""

    def cdf(self, step: Floats) -> Floats:
        return ndtr(step / self.width)

    def quantile(self, q: Floats) -> Floats:
        return ndtri(q) * self.width
