"""What `label` says of its labels, and the options that go with that."""

import pytest
from cli_helpers import WINE, blobs, column, label, parse, run, save
from click.testing import CliRunner

from graphssl.cli import main


def test_the_blend_is_named_only_with_verbose():
    plain, verbose = (run("label", WINE, "--target", "cultivar", *more).stderr for more in ([], ["--verbose"]))
    for start in ("Estimated error: ", "Always guessing", "Class shares (estimated): ", "Next: "):
        assert start in plain
    assert "Blended" not in plain
    assert "Blended" in verbose


def test_a_list_is_cut_short_only_by_two_or_more_and_never_with_verbose():
    def numbers(command, *more):
        return run(command, WINE, "--target", "cultivar", *more).stderr.splitlines()[2]

    assert numbers("label", "--builder", "knn", "--verbose").endswith(", proline.")
    assert numbers("compare", "--builders", "knn", "--repeats", "1", "--verbose").endswith(", proline.")
    assert numbers("label", "--builder", "knn").endswith("nonflavanoid_phenols and 5 more.")
    assert numbers("label", "--builder", "knn", "--ignore", "alc*,*ash,hue").endswith(", proline.")


def test_a_parameter_option_overrides_the_brackets(tmp_path):
    options = ["--builder", "knn(n_neighbors=4, mutual=true)", "--builder-param", "n_neighbors=6"]
    assert "knn(mutual=True, n_neighbors=6)" in label(save(tmp_path / "t.csv", blobs()), *options).stderr


@pytest.mark.parametrize(("first", "typed"), [("a", "a=30%"), ("7", "7.0=0.3")])
def test_given_shares_reach_the_model(tmp_path, first, typed):
    path = save(tmp_path / "t.csv", blobs(first, "8"))
    result = run("label", path, "--target", "class", "--builder", "knn", "--class-shares", typed)
    assert f"Class shares (given): 8 70%, {first} 30%." in result.stderr


def test_a_share_for_an_unknown_class_is_refused(tmp_path):
    arguments = ["label", str(save(tmp_path / "t.csv", blobs())), "--target", "class", "--class-shares", "c=0.1"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code != 0
    assert "given for 'c', but no row has that label. The classes: 'a', 'b'." in result.stderr


@pytest.mark.parametrize("model", [(), ("--builder", "knn"), ("--solver", "harmonic")])
def test_a_row_without_features_is_no_surer_than_the_class_shares(tmp_path, model):
    rows = [row for row in blobs() if row[0] not in ("020", "021", "022", "023")]
    path = save(tmp_path / "t.csv", [*rows, ["099", "", "", ""]])
    assert float(column(parse(run("label", path, "--target", "class", *model).stdout), "confidence")[-1]) < 0.66
