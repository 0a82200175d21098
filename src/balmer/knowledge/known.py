"""What is known of one target before the search."""

from dataclasses import dataclass, replace

from balmer.finish.losses import Loss
from balmer.formula.tree import Formula
from balmer.knowledge.template import Template
from balmer.knowledge.units import Units


@dataclass(frozen=True)
class Knowledge:
    template: Template | None = None
    guesses: tuple[Formula, ...] = ()
    earlier: tuple[Formula, ...] = ()  # the front that a warm start goes on from
    loss: Loss | None = None
    units: Units | None = None
    labels: tuple[str, ...] = ()  # of the groups

    def in_columns(self, count: int) -> "Knowledge":
        """For a table with only the first so many columns."""
        return replace(self, units=self.units and self.units.of_first(count))

    @property
    def is_plain(self) -> bool:
        """Whether the search's own fit is the whole fit."""
        return not (self.template or self.labels or self.loss)

    @property
    def is_logistic(self) -> bool:
        return self.loss is not None and self.loss.kind == "logistic"

    @property
    def is_curve(self) -> bool:
        return self.template is not None and not self.template.holes
