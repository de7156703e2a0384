"""What other teachers' votes and known answers say about the window's labels."""

from typing import NamedTuple

import numpy as np

from .._native.arrays import Array
from ..window.pairs import Pairs
from . import constants
from .consensus import Consensus, Votes


class Crowd(NamedTuple):
    votes: Votes  # on the window's items that have several, or a known answer
    rows: Array  # the window's labels that have such a vote
    own: Array  # for each of those, its teacher's vote
    is_most: bool  # whether other teachers have voted on most labels' items

    @classmethod
    def of(cls, pairs: Pairs, known: Array, allowed: Array, classes: int) -> Crowd | None:
        """`known` goes by the pairs' items, and `allowed` by pair."""
        with_item = np.flatnonzero(pairs.of_row >= 0)
        pair, count = pairs.of_row[with_item], len(known)
        is_shared = np.bincount(pairs.item, allowed, count) > 1
        is_wanted = (is_shared | (known > 0)) & (np.bincount(pairs.item[pair], None, count) > 0)
        chosen = is_wanted[pairs.item] & allowed
        if not chosen[pair].any():
            return None
        item = (np.cumsum(is_wanted, dtype=np.int32) - 1)[pairs.item[chosen]]
        votes = Votes(pairs.teacher[chosen], item, pairs.c[chosen], known[is_wanted], classes)
        is_most = is_shared[pairs.item[pair]].sum() > constants.CROWDED * len(pairs.of_row)
        own = (np.cumsum(chosen) - 1)[pair[chosen[pair]]]
        return cls(votes, with_item[chosen[pair]], own, bool(is_most))

    @property
    def items(self) -> Array:
        """For each of `rows`."""
        items: Array = self.votes.item[self.own]
        return items

    def consensus(self, opinions: Array, honesty: Array) -> Consensus:
        """`opinions` go by row of the window, and `honesty` by teacher."""
        by_item = np.zeros((len(self.votes.known), opinions.shape[1]))
        # Judges who have seen an item's other votes would have them counted twice.
        by_item[self.items] = opinions[self.rows] * self.is_most
        return self.votes.consensus(by_item, honesty)

    def support(self, consensus: Consensus, c: Array) -> Array:
        """Return the chance that each of the window's labels is right, or 1 if no vote tells."""
        support = np.ones(len(c))
        support[self.rows] = consensus.probabilities[self.items, c[self.rows]]
        return support

    def without_own(self, consensus: Consensus) -> Array:
        """Return by plane the evidence on each of `rows`, leaving out its teacher's vote."""
        evidence = consensus.evidence[self.items] - consensus.pulls[self.votes.column[self.own]]
        by_plane: Array = np.diff(evidence) if evidence.shape[1] == 2 else evidence
        return by_plane
