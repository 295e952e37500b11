"""Every public name has a docstring that describes all its parameters, and every class and function has an example.

pytest runs the examples themselves, through `--doctest-modules`.
"""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property
from importlib.metadata import distribution

import pytest

import graphssl
from graphssl import validation
from graphssl.comparison.result import Protocol
from graphssl.io.parquet import read_parquet_features
from graphssl.plugin import toolkit
from graphssl.plugin.lookup import Description


def is_ours(value):
    return getattr(value, "__module__", "").startswith("graphssl")


def exported(module):
    """The classes and functions of a public module and of the modules that it exports, by name."""
    found = {}
    for name in getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]:
        value = getattr(module, name)
        if inspect.ismodule(value) and value.__name__.startswith("graphssl"):
            found |= exported(value)
        elif (inspect.isclass(value) or inspect.isroutine(value)) and is_ours(value):
            found[f"{module.__name__}.{name}"] = value
    return found


def public_members(cls):
    """The public methods and properties that graphssl defines for a class, inherited ones included."""
    for name in dir(cls):
        if name.startswith("_"):
            continue
        owner = next(base for base in cls.__mro__ if name in vars(base))
        member = getattr(cls, name)
        is_property = isinstance(member, property | cached_property)
        # scikit-learn adds methods of its own, such as `set_score_request`, to each estimator's class.
        if is_ours(owner) and (is_property or (inspect.isroutine(member) and is_ours(member))):
            yield f"{owner.__name__}.{name}", member


def entries(docstring, section):
    """The names that have a description in a section of a Google-style docstring."""
    body = re.search(rf"^{section}:\n((?:    .*\n|\n)+)", f"{docstring}\n", re.MULTILINE)
    return set(re.findall(r"^    \*{0,2}(\w+)(?: \(.*?\))?:\s+\S", body[1], re.MULTILINE)) if body else set()


def undescribed_parameters(value):
    docstring = inspect.getdoc(value) or ""
    described = entries(docstring, "Args")
    if inspect.isclass(value):
        if issubclass(value, BaseException):
            return set()
        described |= entries(inspect.getdoc(value.__init__), "Args")
        if dataclasses.is_dataclass(value) or issubclass(value, tuple):
            # A record's parameters are its attributes, and one description is enough.
            described |= entries(docstring, "Attributes")
    parameters = {name for name in inspect.signature(value).parameters if not name.startswith("_")}
    return parameters - described - {"self"}


BUILT_IN_PLUGINS = {
    f"{entry.group}:{entry.name}": entry.load()
    for entry in distribution("graphssl-learn").entry_points
    if entry.group.startswith("graphssl.")
}
NOT_EXPORTED = {value.__name__: value for value in (read_parquet_features, Description, Protocol)}
PUBLIC = exported(graphssl) | exported(validation) | exported(toolkit) | BUILT_IN_PLUGINS | NOT_EXPORTED
MEMBERS = {name: member for cls in PUBLIC.values() if inspect.isclass(cls) for name, member in public_members(cls)}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_class_or_function_describes_its_parameters_and_has_an_example(name):
    value = PUBLIC[name]
    assert ">>>" in (value.__doc__ or ""), "The docstring has no example."
    assert not undescribed_parameters(value)


@pytest.mark.parametrize("name", MEMBERS)
def test_a_method_describes_its_parameters(name):
    member = MEMBERS[name]
    assert inspect.getdoc(member), "There is no docstring."
    if inspect.isroutine(member) and not isinstance(member, cached_property):
        assert not undescribed_parameters(member)


def test_the_checks_find_names_of_every_kind():
    assert {"graphssl.register_builder", "graphssl.progress.bar", "graphssl.solvers:matern"} <= PUBLIC.keys()
    assert {"SemiSupervisedEstimator.fit", "Comparison.best", "HeldOut.of"} <= MEMBERS.keys()


def test_a_parameter_that_is_described_only_in_another_section_is_reported():
    def scale(rows, factor, **options):
        """Scale the rows.

        Args:
            rows: The rows.
            **options: Anything else.

        Returns:
            factor: The factor.
        """

    assert undescribed_parameters(scale) == {"factor"}


def test_the_example_of_the_store():
    """`--doctest-modules` skips this example, since LadybugDB is missing on some platforms."""
    pytest.importorskip("ladybug")
    text = graphssl.GraphStore.__doc__.replace("# doctest: +SKIP", "")
    example = doctest.DocTestParser().get_doctest(text, {}, "GraphStore", None, None)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
