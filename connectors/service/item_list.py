"""The items of a learner that is at work, for other threads."""

import threading

from stream_svm.ballot import Count
from stream_svm.learner import Learner

from .pace import Pace


class ItemList:
    """A count may take seconds, so however often it is asked for, it takes a tenth of the time."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._one_at_a_time = learner, threading.Lock()
        self._pace = Pace(shortest=1, longest=60, share=0.1)
        self._last: Count | None = None

    def count(self) -> Count:
        with self._one_at_a_time:
            if self._last is None or self._pace.due:
                with self._pace.doing():
                    with self._learner.lock:
                        ballot = self._learner.ballot()
                    self._last = ballot.count()
            return self._last
