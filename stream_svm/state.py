"""All that the learner remembers. Each package defines its own part, and only it writes there."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._native.compiling import inner_kernel
from .data.classes import Classes, Label
from .svm.budget import Budgets
from .svm.model import Model
from .trust.beliefs import Beliefs
from .trust.evidence import Evidence
from .window.anchor import Past
from .window.items import Items
from .window.recent import Window
from .window.schedule import Schedule


class State(NamedTuple):
    """The arrays that each label's kernel is handed."""

    model: Model
    budgets: Budgets
    window: Window
    schedule: Schedule
    beliefs: Beliefs

    @classmethod
    def blank(cls) -> State:
        return cls(
            Model.blank(), Budgets.blank(), Window.blank(), Schedule.blank(), Beliefs.blank()
        )

    def with_room(self, width: int, teachers: int) -> State:
        """Return a state with room for a row of `width` entries, and so many teachers in all."""
        model = self.model.with_room(width)
        return self._replace(
            model=model,
            budgets=self.budgets.with_room(teachers),
            window=self.window.with_room(2 * width + 1),
            beliefs=self.beliefs.with_room(teachers),
        )

    def used(self) -> State:
        """Return a view without the spare room."""
        model, beliefs = self.model.used(), self.beliefs.used()
        budgets = self.budgets._replace(accounts=self.budgets.accounts[: len(beliefs.teachers)])
        return State(model, budgets, self.window.used(), self.schedule, beliefs)


@dataclass
class Memory:
    """The rest, which only reviews and Python use."""

    classes: Classes = field(default_factory=Classes)
    past: Past = field(default_factory=Past)
    items: Items = field(default_factory=Items)
    evidence: Evidence = field(default_factory=Evidence)


def with_class(state: State, memory: Memory, label: Label) -> State:
    """Name a class in `memory`, and return a state with room for it. A review gives it judges."""
    memory.classes = memory.classes.adding(label)
    if (planes := memory.classes.planes) == state.model.planes:
        return state
    memory.past.add_plane(planes)
    memory.items.add_plane(planes)
    if state.model.planes == 1:
        state.schedule.review_at_next_label(state.window)
    model, window = state.model.with_planes(planes), state.window.with_planes(planes)
    return state._replace(model=model, window=window)


@inner_kernel
def has_room(state: State, width: int, teacher: int) -> Any:
    """Placing a row may copy each of its entries once more, and adds the bias."""
    model, budgets, window, _, beliefs = state
    return (
        window.heads[0]["entries"] + 2 * width < len(window.slots)
        and window.heads[0]["rows"] < len(window.rows)
        and model.heads[0]["features"] + width <= len(model.features)
        and teacher < min(len(beliefs.teachers), len(budgets.accounts))
    )
