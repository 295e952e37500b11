"""The views in which a search for a rare class compares the rows."""

from functools import partial

import numpy as np

from graphssl._utils.arrays import in_memory
from graphssl.auto.workspace import Workspace
from graphssl.encoding.encoded import Encoded
from graphssl.review.search import SearchSpace


def search_space(workspace: Workspace, encoded: Encoded, seed: int) -> SearchSpace:
    """A search has too few labels of its class to choose among the views, so each kind of data has fixed ones."""
    points = [in_memory(workspace.rows(workspace.general_view).features)]
    columns = None if workspace.network or encoded.blocks else in_memory(workspace.features)
    likeness = partial(_likeness, workspace, encoded) if encoded.encode_names else None
    return SearchSpace(points, seed, columns, likeness, is_content=bool(encoded.blocks) and not workspace.network)


def _likeness(workspace: Workspace, encoded: Encoded, words: str) -> np.ndarray:
    """The cosine of each row's texts with the words."""
    assert encoded.encode_names is not None
    query = encoded.encode_names([words])
    return np.sum([workspace.rows(view).features @ view(query)[0] for view in workspace.views["text"]], axis=0)
