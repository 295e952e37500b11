"""The `graphssl` command. Slow imports stand inside the commands, to keep --help quick."""

import click

from graphssl.cli.compare import compare
from graphssl.cli.explain import explain
from graphssl.cli.export import export
from graphssl.cli.label import label
from graphssl.cli.messages import PlainGroup
from graphssl.cli.plugins import plugins
from graphssl.cli.predict import predict
from graphssl.cli.query import query
from graphssl.cli.serve import serve
from graphssl.cli.sources import disagreements, sources
from graphssl.cli.start_up import spare_garbage_collections
from graphssl.cli.suggest import suggest
from graphssl.cli.suspects import suspects


@click.group(
    cls=PlainGroup,
    commands=[
        serve,
        label,
        predict,
        suggest,
        suspects,
        sources,
        disagreements,
        explain,
        compare,
        query,
        export,
        plugins,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="graphssl-learn", prog_name="graphssl")
def main() -> None:
    """Label many rows from a few, by joining them into a graph and spreading the labels over it."""
    spare_garbage_collections()
