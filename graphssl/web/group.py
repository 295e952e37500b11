"""What the groups of requests share."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from graphssl.review.positions import read_positions
from graphssl.web.view import View

if TYPE_CHECKING:
    from graphssl.web.desk import Desk


class Requests:
    """Each public method of a subclass answers the request of its name.

    A request for an earlier `edition` of the table is refused, unless the subclass `checks_edition` itself.
    """

    checks_edition: ClassVar = False

    def __init__(self, desk: "Desk") -> None:
        self._desk, self._work = desk, desk.work


def read_rows(view: View, rows: Any) -> np.ndarray:
    """Positions in the table, from a request."""
    return read_positions("rows", rows, len(view.data.table))
