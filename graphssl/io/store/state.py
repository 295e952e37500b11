"""Writing one run to the store: its rows, labels, predictions and graph, all at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import igraph
import pandas as pd
import pyarrow as pa

from graphssl.io.store import columns, datasets, graphs, labels, rows
from graphssl.io.store.graph_store import GraphStore
from graphssl.tasks import TaskName


@dataclass(frozen=True, kw_only=True)
class State:
    """What one run knows about the rows of a table. Whatever has a value for each row is in the table's order.

    A label is a class, a number, or a row's tags as a collection or as a text such as "a;b". None and NaN mean none.

    Attributes:
        task: "classes", "numbers" or "tags".
        ids: The rows' ids, or their row numbers if the table has no ids.
        has_ids: Whether `ids` are the table's own. If not, rows are recognised by their content alone.
        columns: The user's own columns, without the target and earlier results. `workbench.row_graph.own_columns` makes
            them of a file, with numbers as numbers.
        given: The present labels, whether they came from the file or from the log.
        predicted: The predictions, in the form of the labels.
        reached: Whether any label reaches each row.
        confidence: For classes and tags.
        low: For numbers, the lower end of the interval.
        high: Its upper end.
        graph: A graph with a vertex for each row. It is stored with all its attributes, which should not repeat
            `columns`.
        graph_name: Its name. It replaces an earlier run's graph of that name, but never one that the user saved.
        source: The name of the file whose target column gave the labels.
        history: The whole label log, if there is one. Its columns are `event` (an increasing integer), `row` (a
            position in the table, or -1 if the row has gone), `label` (None for a removal), `by`, `time` (UTC) and
            `why`. The store appends what is new to it. Wherever `given` then differs from a row's last label, it
            records that as a label or a removal from `source`.
        data_digest: `keys.features_key` of the unscaled features, which `compare` takes under the same name. By it the
            two commands know each other's rows. Without it they go by the number of rows and the ids.
    """

    task: TaskName
    ids: Sequence[Any]
    has_ids: bool
    columns: pa.Table
    given: Iterable[Any]
    predicted: Iterable[Any]
    reached: Iterable[bool]
    confidence: Iterable[float | None] | None = None
    low: Iterable[float | None] | None = None
    high: Iterable[float | None] | None = None
    graph: igraph.Graph
    graph_name: str
    source: str
    history: pd.DataFrame | None = None
    data_digest: str | None = None


def save_state(store: GraphStore, state: State) -> str:
    """Write a run, and return the name that its graph got. A kill or an error leaves the whole old or new state.

    Call it once, after the fit. Open the `GraphStore` before the fit, which refuses a bad file and changes no store.
    """
    names = labels.COLUMNS[state.task]
    results = {name: labels.encode(state.task, name, getattr(state, name)) for name in names}
    ids, own = columns.text_column(state.ids), columns.plain(state.columns)
    # A file's name may hold bytes that are not UTF-8.
    source = state.source.encode(errors="replace").decode()
    new = rows.Rows(state.task, ids, state.has_ids, results, source, state.data_digest, own, state.history)
    graph = graphs.GraphTables.from_igraph(state.graph)
    with store.file.write(new.nbytes + graph.nbytes) as session:
        name = graphs.name_for_run(session, state.graph_name)
        dataset = rows.write(session, new, replaced_graph=name)
        graphs.write(session, name, graph, dataset, source_key="label")
        datasets.tidy(session)
    return name
