"""Synthetic data to try methods on: two classes that lie on intersecting manifolds.

Karimi and Shiry Ghidary ("Semi-supervised classification in stratified spaces by considering non-interior points using
Laplacian behavior") name and picture these four data sets but give no formulas, so the shapes are reconstructions.
"""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from graphssl._utils.parameters import check_integer
from graphssl.data.samples import as_seed
from graphssl.tasks import UNLABELED

__all__ = ["hide_labels", "make_dollar_sign", "make_surface_helix", "make_surface_sphere", "make_two_planes"]

Dataset = tuple[np.ndarray, np.ndarray]
_Shape = Callable[[np.random.Generator, int], np.ndarray]


def make_dollar_sign(n_samples: int = 5000, noise: float = 0.01, random_state: Any = 0) -> Dataset:
    """Sample an S-shaped sheet (class 0) that a line (class 1) pierces three times.

    Args:
        n_samples: The number of rows. Half of them belong to each class.
        noise: The standard deviation of the Gaussian noise that is added to each coordinate.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.

    Returns:
        The points `X`, of shape (n_samples, 3), and their classes `y`, in random order.

    Examples:
        >>> from graphssl.datasets import make_dollar_sign
        >>> X, y = make_dollar_sign(200)
        >>> X.shape, y.tolist().count(1)
        ((200, 3), 100)
    """
    return _sample(_s_sheet, _line, n_samples, noise, random_state)


def make_surface_helix(n_samples: int = 5000, noise: float = 0.01, random_state: Any = 0) -> Dataset:
    """Sample a wavy surface (class 0) that a toroidal helix (class 1) crosses sixteen times.

    Args:
        n_samples: The number of rows. Half of them belong to each class.
        noise: The standard deviation of the Gaussian noise that is added to each coordinate.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.

    Returns:
        The points `X`, of shape (n_samples, 3), and their classes `y`, in random order.

    Examples:
        >>> from graphssl.datasets import make_surface_helix
        >>> X, y = make_surface_helix(200)
        >>> X.shape, y.tolist().count(1)
        ((200, 3), 100)
    """
    return _sample(_surface, _helix, n_samples, noise, random_state)


def make_surface_sphere(n_samples: int = 5000, noise: float = 0.01, random_state: Any = 0) -> Dataset:
    """Sample a wavy surface (class 0) that cuts the unit sphere (class 1) in half.

    Args:
        n_samples: The number of rows. Half of them belong to each class.
        noise: The standard deviation of the Gaussian noise that is added to each coordinate.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.

    Returns:
        The points `X`, of shape (n_samples, 3), and their classes `y`, in random order.

    Examples:
        >>> from graphssl.datasets import make_surface_sphere
        >>> X, y = make_surface_sphere(200)
        >>> X.shape, y.tolist().count(1)
        ((200, 3), 100)
    """
    return _sample(_surface, _sphere, n_samples, noise, random_state)


def make_two_planes(n_samples: int = 5000, noise: float = 0.01, random_state: Any = 0) -> Dataset:
    """Sample two squares that cross at a right angle: z = 0 (class 0) and x = 0 (class 1).

    Args:
        n_samples: The number of rows. Half of them belong to each class.
        noise: The standard deviation of the Gaussian noise that is added to each coordinate.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.

    Returns:
        The points `X`, of shape (n_samples, 3), and their classes `y`, in random order.

    Examples:
        >>> from graphssl.datasets import make_two_planes
        >>> X, y = make_two_planes(200)
        >>> X.shape, y.tolist().count(1)
        ((200, 3), 100)
    """
    return _sample(_floor, _wall, n_samples, noise, random_state)


def hide_labels(y: Any, n_labels: int, random_state: Any = 0) -> np.ndarray:
    """Copy the true classes with all but a few hidden, to test a method on.

    Args:
        y: The class of every row.
        n_labels: How many labels to keep. One of each class is always kept, and the rest are drawn at random.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.

    Returns:
        A copy of `y`. The hidden labels are -1 if the classes are integers from 0 up, and None otherwise.

    Examples:
        >>> from graphssl.datasets import hide_labels
        >>> y = hide_labels([0, 0, 0, 1, 1, 1], n_labels=2)
        >>> sorted(y.tolist())
        [-1, -1, -1, -1, 0, 1]
    """
    truth = np.asarray(y)
    if truth.ndim != 1:
        raise ValueError(f"y must have one class for each row, but its shape is {truth.shape}.")
    order = np.random.default_rng(as_seed(random_state)).permutation(len(truth))
    firsts = np.unique(truth[order], return_index=True)[1]
    check_integer("n_labels", n_labels, minimum=len(firsts))
    if n_labels > len(truth):
        raise ValueError(f"n_labels={n_labels} is more than the {len(truth)} rows.")
    kept = np.concatenate([order[firsts], np.delete(order, firsts)])[:n_labels]
    is_counted = truth.dtype.kind in "iu" and truth.min() >= 0
    partial = np.full(len(truth), UNLABELED if is_counted else None)
    partial[kept] = truth[kept]
    return partial


def _sample(first: _Shape, second: _Shape, n_samples: int, noise: float, random_state: Any) -> Dataset:
    check_integer("n_samples", n_samples, minimum=2)
    if not isinstance(noise, Real) or not 0 <= float(noise) < math.inf:
        raise ValueError(f"noise must be a number of at least 0, not {noise!r}.")
    rng = np.random.default_rng(as_seed(random_state))
    sizes = [n_samples - n_samples // 2, n_samples // 2]
    X = np.vstack([first(rng, sizes[0]), second(rng, sizes[1])])
    X += noise * rng.standard_normal(X.shape)
    order = rng.permutation(n_samples)
    return X[order], np.repeat([0, 1], sizes)[order]


def _s_sheet(rng: np.random.Generator, n: int) -> np.ndarray:
    t = rng.uniform(-1.5 * np.pi, 1.5 * np.pi, n)
    return np.column_stack([np.sin(t), rng.uniform(-1, 1, n), np.sign(t) * (np.cos(t) - 1)])


def _line(rng: np.random.Generator, n: int) -> np.ndarray:
    return np.column_stack([np.zeros((n, 2)), rng.uniform(-3, 3, n)])


def _surface(rng: np.random.Generator, n: int) -> np.ndarray:
    u, v = rng.uniform(-2, 2, (2, n))
    return np.column_stack([u, v, 0.2 * np.sin(u) * np.cos(v)])


def _helix(rng: np.random.Generator, n: int) -> np.ndarray:
    t = rng.uniform(0, 2 * np.pi, n)
    radius = 1.2 + 0.5 * np.cos(8 * t)
    return np.column_stack([radius * np.cos(t), radius * np.sin(t), 0.5 * np.sin(8 * t)])


def _sphere(rng: np.random.Generator, n: int) -> np.ndarray:
    directions = rng.standard_normal((n, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def _floor(rng: np.random.Generator, n: int) -> np.ndarray:
    return np.column_stack([rng.uniform(-2, 2, (n, 2)), np.zeros(n)])


def _wall(rng: np.random.Generator, n: int) -> np.ndarray:
    return np.column_stack([np.zeros(n), rng.uniform(-2, 2, (n, 2))])
