"""Which builders and solvers the default, and "all", stand for."""

from importlib.metadata import EntryPoint

import pytest
from comparison_support import TRUTH, BlindSpy, X, Y

import graphssl
from graphssl.comparison.contenders import default_builders
from graphssl.plugin import registry
from graphssl.plugin.lookup import Registry

RELEASED = {"knn", "epsilon", "sknn", "b_matching", "discriminant", "non_interior", "tangent"}


class Special(BlindSpy):
    in_default_comparison = False


@pytest.fixture
def _outside_builders(monkeypatch):
    """Only three builders are installed: an ordinary one, one that opts out, and one that cannot be imported."""
    entry = EntryPoint("broken", "no_such_module:Builder", "graphssl.builders")
    monkeypatch.setattr(registry, "builders", Registry("builder"))
    vars(registry.builders)["_entry_points"] = {"broken": [entry]}
    registry.builders.register("ordinary")(BlindSpy)
    registry.builders.register("special")(Special)


def test_the_default_has_the_released_builders_and_not_relevance():
    names = [each.name for each in default_builders(registry.builders)]
    assert names[0] == "knn"
    assert set(names) >= RELEASED
    assert "relevance" not in names


@pytest.mark.usefixtures("_outside_builders")
def test_an_outside_builder_is_in_the_default_unless_it_opts_out():
    assert [each.name for each in default_builders(registry.builders)] == ["broken", "ordinary"]


@pytest.mark.usefixtures("_outside_builders")
@pytest.mark.parametrize(
    ("builders", "expected"),
    [
        ("all", ["ordinary", "special", "broken"]),
        (["special", "all"], ["special", "ordinary", "broken"]),
    ],
)
def test_all_names_every_builder_once(builders, expected):
    assert list(graphssl.compare(X, Y, builders, "harmonic", TRUTH).table["builder"]) == expected
