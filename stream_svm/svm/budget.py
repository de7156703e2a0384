"""The equal-contribution budget, as the online step, the solver and the reports all use it.

Labels have weights u_i and dual variables a_i in [0, u_i]. For teacher t and class c:

    U_tc = Σ u_i over t's labels of class c        U_c = Σ_t U_tc        r_t = √(Σ u_i² over t)
    A_c = Σ a_i over class c                       mass_t = Σ a_i over t
    budget_t = Σ_c U_tc A_c / U_c + ε r_t

With u = 1 and one class this is the constraint of Dekel and Shamir, "Good Learners for Evil
Teachers", ICML 2009. It counts weight so that a banned flooder does not drag the mean down, and
goes by class so that it does not bind on honest teachers who see many positives. With more
than two classes, all labels count as of class 1, and a label's a_i is half its sum over the planes.
"""

from typing import Any, NamedTuple

import numpy as np

from .._native.arrays import Array, copy_records, grown, record
from .._native.compiling import inner_kernel, kernel
from ..data.classes import MAX_CLASSES

# The sums for one teacher, or for everyone. Index 0 is the negative class.
ACCOUNT = record(U="2f8", A="2f8", r2="f8", labels="i4", support_vectors="i4")
_HEAD = record(C="f8", epsilon="f8", class_weight=("f8", MAX_CLASSES), smoothing="f8")


class Budgets(NamedTuple):
    """The terms of the last solve, and the accounts of the labels in the window."""

    heads: Array
    everyone: Array  # one account
    accounts: Array  # by teacher, with room to spare

    @classmethod
    def blank(cls) -> Budgets:
        return cls(np.ones(1, _HEAD), np.zeros(1, ACCOUNT), np.zeros(0, ACCOUNT))

    @property
    def head(self) -> Any:
        return self.heads[0]

    def with_room(self, teachers: int) -> Budgets:
        return self._replace(accounts=grown(self.accounts, teachers))

    def only(self, teachers: Array) -> Budgets:
        """Return the budgets of the teachers that a mask chooses."""
        return self._replace(accounts=self.accounts[: len(teachers)].compress(teachers))

    def set_terms(self, C: float, epsilon: float, class_weight: Any, smoothing: float) -> None:
        """Classes past those in `class_weight` weigh 1."""
        self.heads[0] = C, epsilon, 1, smoothing
        self.head["class_weight"][: len(class_weight)] = class_weight

    def recount(self, teacher: Array, c: Array, u: Array, a: Array, teachers: int) -> None:
        """Make the accounts those of these labels."""
        accounts = np.zeros(teachers + 1, ACCOUNT)
        tally(teacher, c, u, a, accounts)
        copy_records(self.accounts, accounts[:-1])
        copy_records(self.everyone, accounts[-1:])

    def limits(self, teachers: int) -> Array:
        """Return each teacher's budget."""
        out = np.empty(teachers)
        _fill_budgets(self.accounts, self.everyone, self.head["epsilon"], out)
        return out


@kernel
def mass_share(planes: int) -> float:
    """A mistake moves two planes, if there are several: the label's class's, and its rival's."""
    return 1.0 if planes == 1 else 0.5


@inner_kernel
def add_weight(account: Any, c: int, u: float) -> None:
    account["U"][c] += u
    account["r2"] += u * u
    account["labels"] += 1


@inner_kernel
def add_mass(account: Any, c: int, a: float) -> None:
    account["A"][c] += a
    account["support_vectors"] += a > 0


@inner_kernel
def mass_of(account: Any) -> Any:
    return account["A"][0] + account["A"][1]


@inner_kernel
def slack_of(account: Any, epsilon: float) -> Any:
    return epsilon * np.sqrt(account["r2"]) if account["r2"] > 0 else 0.0


@inner_kernel
def share_of(account: Any, everyone: Any, c: int) -> Any:
    return account["U"][c] / everyone["U"][c] if everyone["U"][c] > 0 else 0.0


@inner_kernel
def budget_of(account: Any, everyone: Any, epsilon: float) -> Any:
    fair = share_of(account, everyone, 0) * everyone["A"][0]
    return fair + share_of(account, everyone, 1) * everyone["A"][1] + slack_of(account, epsilon)


@kernel
def tally(teacher: Array, c: Array, u: Array, a: Array, accounts: Array) -> None:
    """Add labels to their teachers' accounts and to everyone's, which is the last."""
    for i in range(len(teacher)):
        for account in (accounts[teacher[i]], accounts[-1]):
            add_weight(account, c[i], u[i])
            add_mass(account, c[i], a[i])


@kernel
def _fill_budgets(accounts: Array, everyone: Array, epsilon: float, out: Array) -> None:
    for t in range(len(out)):
        out[t] = budget_of(accounts[t], everyone[0], epsilon)
