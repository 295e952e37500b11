"""`graphssl export`."""

from pathlib import Path

import click

from graphssl.cli.messages import say
from graphssl.cli.options import EXISTING_FILE, NEW_FILE


@click.command()
@click.argument("store", metavar="DB", type=EXISTING_FILE)
@click.argument("name", metavar="GRAPH")
@click.argument("file", metavar="FILE.graphml", type=NEW_FILE)
def export(store: Path, name: str, file: Path) -> None:
    """Write a stored graph as GraphML, for Gephi or Cytoscape.

    Its vertices get the rows' ids, columns, labels and confidence. `graphssl query DB` lists the graphs.
    """
    from graphssl._utils.atomic import check_outputs
    from graphssl.io.graphml import CAPTIONS, add_columns, write_graphml
    from graphssl.io.store import GraphStore

    check_outputs([file], [store])
    with GraphStore(store, create=False) as opened:
        graph = opened.load(name, labels=True)
        add_columns(graph, opened.columns(name).to_dict("list").items(), CAPTIONS)
    write_graphml(graph, file)
    say(f"Wrote {file}: {graph.vcount():,} vertices and {graph.ecount():,} edges.")
