"""Options that take several values: `--builders knn sknn`, `--builders knn,sknn`, or the flag repeated."""

import os
from collections.abc import Iterator
from typing import Any

import click


class ListOption(click.Option):
    """Its value is a list of texts. It needs a `ListCommand`. Unless it `splits`, each argument stays whole."""

    def __init__(self, *arguments: Any, splits: bool = True, **settings: Any) -> None:
        self.splits = splits
        settings["multiple"] = True
        super().__init__(*arguments, **settings)

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        if self.splits and isinstance(value, list | tuple):
            value = [item for text in value for item in _items(text)]
        return super().type_cast_value(ctx, value)


class ListCommand(click.Command):
    """Repeats a list option's flag before each of its values, which is the form that click reads."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for option in self.params if isinstance(option, ListOption) for flag in option.opts}
        expanded: list[str] = []
        flag = None
        for argument in args:
            if argument.startswith("-"):
                flag = name if (name := argument.partition("=")[0]) in flags else None
            elif flag and expanded[-1] != flag:
                # The input file or folder may follow a list, and then ends it.
                if not {".", "/", os.sep}.isdisjoint(argument) and os.path.exists(argument):
                    flag = None
                else:
                    expanded.append(flag)
            expanded.append(argument)
        return super().parse_args(ctx, expanded)


def _items(text: str) -> Iterator[str]:
    """Split at the commas and spaces that are outside brackets."""
    depth, item = 0, ""
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if depth or letter not in ", ":
            item += letter
        elif item:
            yield item
            item = ""
    if item:
        yield item
