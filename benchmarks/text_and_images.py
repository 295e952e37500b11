"""Text and images from their raw files, beside logistic regression on the same features.

The data folder holds text/NAME.csv.gz, with the columns `text` and `label`, and images/cifar10.zip.
"""

import os
import tempfile
import time
import warnings
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import graphssl
from benchmarks.common import argument_parser, draw_per_class, in_fresh_process, print_table
from graphssl.encoding.pretrained.text_model import DEFAULT_TEXT_MODEL, TextModel

SETS = ("banking77", "clinc150", "stackoverflow", "reviews")
MODELS = (DEFAULT_TEXT_MODEL, "sentence-transformers/all-MiniLM-L6-v2")


def read(folder, name):
    return pd.read_csv(Path(folder) / "text" / f"{name}.csv.gz", keep_default_na=False)


def random_splits(labels, per_class, repeats):
    """For each draw, which rows are labelled and which are scored."""
    for seed in range(repeats):
        is_labeled = np.isin(np.arange(len(labels)), draw_per_class(labels, per_class, np.random.default_rng(seed)))
        yield is_labeled, ~is_labeled


def splits(table, repeats, per_class=5):
    """The standard five labels a class and the test rows, or else random draws."""
    if "shot5" in table:
        return [(table.shot5.to_numpy() == 1, (table.split == "test").to_numpy())]
    return list(random_splits(table.label.to_numpy(), per_class, repeats))


def score(label_all, truth, draws):
    """Mean accuracy in percent and CPU seconds, of a function from the given labels to every row's label."""
    started = time.process_time()
    right = [np.mean((label_all(np.where(given, truth, None)) == truth)[scored]) for given, scored in draws]
    return f"{100 * np.mean(right):.1f} ({(time.process_time() - started) / len(draws):.0f} s)"


def logistic(features):
    """C = 100, since rows of length one need far less regularisation than the default gives."""
    return lambda y: (
        LogisticRegression(C=100, max_iter=500).fit(features[pd.notna(y)], y[pd.notna(y)]).predict(features)
    )


def automatic(X, **settings):
    return lambda y: graphssl.AutoGraphClassifier(encoder=graphssl.TableEncoder(**settings)).fit_predict(X, y)


def text(folder, repeats):
    print("Accuracy in percent with five labels a class. The times leave out the model's encoding, which is cached.\n")
    columns = []
    for name in SETS:
        table = read(folder, name)
        truth, draws = table.label.to_numpy(dtype=object), splits(table, repeats)
        encoder = graphssl.TableEncoder(text_model=DEFAULT_TEXT_MODEL)
        sentences = encoder.fit_transform(table.text)[:, encoder.feature_kinds_ == "sentence"]
        names = sorted(set(truth[draws[0][0]]))
        from_names = graphssl.AutoGraphClassifier(classes=names, encoder=encoder)
        contenders = {
            "TF-IDF, logistic regression": logistic(TfidfVectorizer(sublinear_tf=True).fit_transform(table.text)),
            "graphssl without the extra": automatic(table.text, text_model=None),
            "The model's vectors, logistic regression": logistic(sentences),
            "graphssl with the extra": automatic(table.text, text_model=DEFAULT_TEXT_MODEL),
        }
        columns.append({title: score(contender, truth, draws) for title, contender in contenders.items()})
        alone = score(lambda _, clf=from_names, X=table.text: clf.fit_predict(X), truth, draws[:1])
        columns[-1]["graphssl from the class names, with no label"] = alone
    print_table(["Method", *SETS], [[title, *(column[title] for column in columns)] for title in columns[0]])


def models(folder, repeats):
    print("Accuracy in percent, log loss, and the gap in points between mean confidence and accuracy.")
    print("The two sets with standard labels have five a class, and the others twenty.\n")
    rows = []
    for path in sorted(Path(folder).glob("text/*.csv.gz")):
        table = pd.read_csv(path, keep_default_na=False)
        if "label" in table:
            cells = [cell for model in MODELS for cell in with_model(model, table, splits(table, repeats, 20))]
            rows.append([path.name.removesuffix(".csv.gz"), *cells])
    print_table(["Set", *(title for model in MODELS for title in (model, "Log loss", "Gap", "Fit, s"))], rows)


def with_model(model, table, draws):
    truth, encoder, found = table.label.to_numpy(dtype=object), graphssl.TableEncoder(text_model=model), []
    # Encoded first, with the classes' names, so that the times are those of the fits alone.
    TextModel(model).embed([*table.text, *table.label.str.replace("_", " ").unique()])
    for given, scored in draws:
        started = time.process_time()
        clf = graphssl.AutoGraphClassifier(encoder=encoder).fit(table.text, np.where(given, truth, None))
        chances, seconds = clf.label_distributions_[scored], time.process_time() - started
        right = 100 * np.mean((clf.transduction_ == truth)[scored])
        loss = log_loss(truth[scored], chances, labels=clf.classes_)
        found.append([right, loss, abs(100 * chances.max(axis=1).mean() - right), seconds])
    return [f"{mean:.{digits}f}" for mean, digits in zip(np.mean(found, axis=0), (1, 2, 1, 1), strict=True)]


def encoding(folder, _):
    print("Texts encoded in a CPU second, with an empty cache.\n")
    rows = []
    for name in MODELS:
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, GRAPHSSL_CACHE=empty):
            model = TextModel(name)
            rows.append([name])
            for data in ("banking77", "reviews"):
                texts, started = read(folder, data).text.sample(500, random_state=0).tolist(), time.process_time()
                model.embed(texts)
                rows[-1].append(f"{len(texts) / (time.process_time() - started):.0f}")
    print_table(["Model", "banking77", "reviews"], rows)


def setfit(folder, _):
    """One draw, with the paper's 20 pairs of each kind for each label. It needs the package setfit."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    table = read(folder, "stackoverflow")
    truth, draws = table.label.to_numpy(dtype=object), splits(table, 1)

    def fine_tune(y):
        model, given = SetFitModel.from_pretrained(MODELS[1]), table[pd.notna(y)]
        with tempfile.TemporaryDirectory() as output:
            settings = TrainingArguments(output, num_iterations=20, save_strategy="no", report_to="none")
            Trainer(model, settings, Dataset.from_dict(given.to_dict("list"))).train()
        return np.array(model.predict(table.text.tolist()), dtype=object)

    contenders = {"SetFit": fine_tune, "graphssl": automatic(table.text, text_model=DEFAULT_TEXT_MODEL)}
    print_table(list(contenders), [[score(contender, truth, draws) for contender in contenders.values()]])


def images(folder, repeats):
    print("Accuracy in percent on 1,500 CIFAR-10 pictures with four labels a class.\n")
    with tempfile.TemporaryDirectory() as unpacked, zipfile.ZipFile(Path(folder) / "images" / "cifar10.zip") as archive:
        archive.extractall(unpacked)
        paths = sorted(Path(unpacked).glob("*/*"))
        table, truth = pd.DataFrame({"path": map(str, paths)}), np.array([path.parent.name for path in paths], object)
        draws = list(random_splits(truth, 4, repeats))
        vectors = graphssl.TableEncoder(images=["path"]).fit_transform(table)
        contenders = {"Logistic regression": logistic(vectors), "graphssl": automatic(table, images=["path"])}
        print_table(list(contenders), [[score(contender, truth, draws) for contender in contenders.values()]])


def fit_many(folder, n_rows):
    """Distinct short texts: two questions of one class, joined."""
    table, rng = read(folder, "banking77"), np.random.default_rng(0)
    first = table.sample(n_rows, replace=True, random_state=0)
    second = first.groupby("label").text.transform(lambda texts: rng.permutation(texts.to_numpy()))
    texts, truth = (first.text + " " + second).tolist(), first.label.to_numpy(dtype=object)
    given, _ = next(random_splits(truth, 5, 1))
    started = time.process_time()
    automatic(texts, text_model=None)(np.where(given, truth, None))
    return time.process_time() - started


def scale(folder, _):
    print("Short texts of 77 classes without the extra, each size in a fresh process.\n")
    found = {n_rows: in_fresh_process(fit_many, folder, n_rows) for n_rows in (20_000, 200_000)}
    rows = [[f"{n_rows:,}", f"{seconds:.0f}", f"{peak:.1f}"] for n_rows, (seconds, peak) in found.items()]
    print_table(["Texts", "CPU seconds", "Peak GB"], rows)


if __name__ == "__main__":
    parts = {"text": text, "models": models, "encoding": encoding, "setfit": setfit, "images": images, "scale": scale}
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", graphssl.UnreachedWarning)
    for part in arguments.parts:
        parts[part](arguments.data, arguments.repeats)
