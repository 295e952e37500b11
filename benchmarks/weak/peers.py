"""The usual practice: a label model turns the votes into soft labels, and a classifier is trained on those."""

import logging

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder


def features(encoder, X):
    """graphssl's own encoding, standardised as its encoder does by default."""
    return clone(encoder).set_params(scale="auto").fit_transform(X)


def as_codes(votes, y):
    classes = np.unique([*votes.stack().dropna(), *y[pd.notna(y)]]).astype(object)
    index = pd.Index(classes)
    return classes, np.column_stack([index.get_indexer(votes[name]) for name in votes]), index.get_indexer(y)


def majority(votes, y, seed):
    """Ties are broken at random. A row without a vote gets the commonest class of the labels, or else of the votes."""
    classes, codes, labels = as_codes(votes, y)
    counts = (codes[:, :, None] == np.arange(len(classes))).sum(axis=1)
    winners = (counts + np.random.default_rng(seed).random(counts.shape) / 2).argmax(axis=1)
    usual = labels[labels >= 0] if (labels >= 0).any() else codes[codes >= 0]
    return classes[np.where(counts.any(axis=1), winners, np.bincount(usual).argmax())]


def snorkel(codes, labels, n_classes):
    """The labels give the class balance. It needs three sources, so fewer are repeated."""
    from snorkel.labeling.model import LabelModel

    logging.disable(logging.WARNING)
    codes = np.tile(codes, 3) if codes.shape[1] < 3 else codes
    balance, model = np.bincount(labels[labels >= 0], minlength=n_classes) + 1, LabelModel(n_classes, verbose=False)
    model.fit(codes, class_balance=(balance / balance.sum()).tolist(), seed=0, progress_bar=False)
    return model.predict_proba(codes)


def dawid_skene(codes, labels, n_classes):
    """crowd-kit's, with the labels as its true ones."""
    from crowdkit.aggregation import DawidSkene

    task, worker = np.nonzero(codes >= 0)
    answers = pd.DataFrame({"task": task, "worker": worker, "label": codes[task, worker]})
    true = pd.Series(labels)[(labels >= 0) & (codes >= 0).any(axis=1) & np.isin(labels, codes)]
    found = DawidSkene().fit_predict_proba(answers, true)
    return found.reindex(index=range(len(codes)), columns=range(n_classes)).fillna(0).to_numpy()


def dawid_skene_with_blanks(codes, labels, n_classes):
    """The same model with abstaining as one more answer, without which a rule of one class says nothing."""
    answers, is_given = OneHotEncoder().fit_transform(codes), labels >= 0
    beliefs = (codes[:, :, None] == np.arange(n_classes)).sum(axis=1) + 1e-3
    for _ in range(30):
        beliefs[is_given] = np.eye(n_classes)[labels[is_given]]
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        sizes = beliefs.sum(axis=0) + 1
        beliefs = softmax(answers @ np.log((answers.T @ beliefs + 0.5) / sizes) + np.log(sizes), axis=1)
    return beliefs


def then_classifier(label_model, points, votes, y):
    """Logistic regression on the label model's classes and on the labels.

    The labels also choose, by cross-validation, their own weight and whether a row's votes join its prediction.
    """
    classes, codes, labels = as_codes(votes, y)
    soft, has_vote = np.nan_to_num(label_model(codes, labels, len(classes))), (codes >= 0).any(axis=1)
    labeled = np.flatnonzero(labels >= 0)

    def predictions(visible, weight):
        weights, targets = np.where(has_vote & (labels < 0), soft.max(axis=1), 0), soft.argmax(axis=1)
        weights[visible], targets[visible] = weight * weights.sum() / len(visible), labels[visible]
        used = np.flatnonzero(weights)
        fitted = LogisticRegression(max_iter=60).fit(points[used], targets[used], weights[used] / weights[used].mean())
        chances = np.zeros(soft.shape)
        chances[:, fitted.classes_] = fitted.predict_proba(points)
        return chances.argmax(axis=1), (chances + has_vote[:, None] * soft).argmax(axis=1)

    def n_right(weight):
        folds = [
            (labeled[seen], labeled[hidden]) for seen, hidden in KFold(3, shuffle=True, random_state=0).split(labeled)
        ]
        return sum(np.sum(np.array(predictions(seen, weight))[:, rows] == labels[rows], axis=1) for seen, rows in folds)

    weights = [0.1, 10]
    best, with_votes = np.unravel_index(np.argmax([n_right(weight) for weight in weights]), (len(weights), 2))
    return classes[predictions(labeled, weights[best])[with_votes]]
