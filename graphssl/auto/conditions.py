"""The conditions in the `when` column of the pool's table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphssl.auto.node_views import is_weighted
from graphssl.auto.profile import FEW_DIMENSIONS, Kind, Profile
from graphssl.auto.workspace import Workspace
from graphssl.data.samples import Samples
from graphssl.data.view import RAW
from graphssl.linalg.blocks import MAX_WIDTH
from graphssl.models.given_graph import GivenGraph
from graphssl.models.space import GraphSpace
from graphssl.solvers.gaussian_process import MAX_LABELS, MAX_LABELS_TIMES_ROWS
from graphssl.solvers.matern import Matern

SMALL_ROWS = 10_000
# For each block of classes that is solved at once. At about this many labels, both ways take the same time.
_CLOSED_FORM_LABELS = 1000
# Labels × rows. Past this, the long-range kernels would take longer than the neighbour searches.
_FAR_WORK = 5_000_000


@dataclass(frozen=True)
class Job:
    """What the pool's conditions look at: the labelled samples, and the label-free work on their rows.

    `names` holds, for each class or tag, the features of a row whose text is its name.
    """

    workspace: Workspace
    samples: Samples
    names: np.ndarray | None = None

    @property
    def profile(self) -> Profile:
        return self.workspace.profile

    def reference(self) -> GraphSpace:
        """The user's network, or else the default graph in the main view."""
        if self.workspace.network is not None:
            return GraphSpace(GivenGraph(self.workspace.network.graph), RAW, self.samples)
        return GraphSpace(self.workspace.default_builder, self.workspace.main, self.samples)


Condition = Callable[[Job], bool]


def table(job: Job) -> bool:
    return job.profile.kind is Kind.TABLE


def no_table(job: Job) -> bool:
    return not table(job)


def dense_signals(job: Job) -> bool:
    return job.profile.kind is Kind.SIGNAL and job.profile.statistics is not None


def has_names(job: Job) -> bool:
    return job.names is not None


def no_names(job: Job) -> bool:
    return not has_names(job)


def has_network(job: Job) -> bool:
    return job.workspace.network is not None


def no_network(job: Job) -> bool:
    return not has_network(job)


def weighted(job: Job) -> bool:
    """The edges of the user's network differ in weight."""
    return job.workspace.network is not None and is_weighted(job.workspace.network.graph)


def up_to(n_rows: int) -> Condition:
    """A candidate is affordable up to so many rows. The limits differ, so that one more row never halves the time."""
    return lambda job: job.samples.n_rows <= n_rows


def small(job: Job) -> bool:
    """A graph that is built again for every fold is affordable."""
    return job.samples.n_rows <= SMALL_ROWS


def moderate(job: Job) -> bool:
    """A network's lesser views are affordable, among them one with a sparse column for every node."""
    return job.samples.n_rows <= 50_000


def not_tiny(job: Job) -> bool:
    """There are enough rows to learn a metric or a tangent space from."""
    return job.samples.n_rows >= 120


def few_dimensions(job: Job) -> bool:
    return job.profile.dimension <= FEW_DIMENSIONS


def many_dimensions(job: Job) -> bool:
    return not few_dimensions(job)


def few_labels(job: Job) -> bool:
    """The closed form of `gaussian_process` costs labels × rows. That is less than folds, at classes × rows."""
    n_labels, n_blocks = len(job.samples.labeled), -(-job.samples.n_classes // MAX_WIDTH)
    is_allowed = n_labels <= MAX_LABELS and n_labels * job.samples.n_rows <= MAX_LABELS_TIMES_ROWS
    return is_allowed and n_labels <= _CLOSED_FORM_LABELS * n_blocks


def many_labels(job: Job) -> bool:
    return not few_labels(job)


def scattered_labels(job: Job) -> bool:
    """The labels lie far enough apart to gain from a kernel of long range, and its longer polynomial is affordable."""
    n_labels, samples = len(job.samples.labeled), job.samples
    return few_labels(job) and n_labels <= 20 * max(samples.n_classes, 10) and n_labels * samples.n_rows <= _FAR_WORK


def few_labelled_nodes(job: Job) -> bool:
    """As `few_labels`, for the short polynomial that suits a network."""
    n_labels = len(job.samples.labeled)
    return n_labels <= 1500 and n_labels * job.samples.n_rows <= 15_000_000


def many_labelled_nodes(job: Job) -> bool:
    return not few_labelled_nodes(job)


def few_classes(job: Job) -> bool:
    return job.samples.n_classes < 10


def many_classes(job: Job) -> bool:
    return not few_classes(job)


def many_classes_of_content(job: Job) -> bool:
    """There is text or an image, and there are so many classes that least squares blends badly."""
    return many_classes(job) and not {"text", "image"}.isdisjoint(job.workspace.views)


def small_or_nameless(job: Job) -> bool:
    return small(job) or no_names(job)


def far_from_labels(job: Job) -> bool:
    """Some rows are too many edges from any label for the usual kernels, as on a long, thin manifold."""
    return Matern().needs_long_range(job.workspace.default_graph, job.samples)
