"""The transfusion paper's two ways to a diverse subset of models."""

import numpy as np
lazy from scipy.cluster.hierarchy import fcluster, linkage
lazy from scipy.spatial.distance import pdist
lazy from sklearn.cluster import KMeans

from omop_ensemble.data import Floats, Integers, Labels
from omop_ensemble.learn.combiners import VoteCombiner


def diverse_subset(risks: Floats, labels: Labels, scores: Floats, size: int, by: str) -> Integers:
    """The column with the best of `scores` in each of up to `size` clusters, in order."""
    if risks.shape[1] <= size:
        return np.arange(risks.shape[1])
    clusters = _by_agreement(risks, labels, size) if by == "kmeans" else _by_distance(risks, size)
    best = [np.where(clusters == k, scores, -np.inf).argmax() for k in np.unique(clusters)]
    return np.sort(best)


def _by_distance(risks: Floats, size: int) -> Integers:
    """Complete linkage, as in R's `hclust`, on the Euclidean distance between the risks."""
    return fcluster(linkage(pdist(risks.T), "complete"), size, "maxclust")


def _by_agreement(risks: Floats, labels: Labels, size: int) -> Integers:
    """K-means on how often each pair of models gives the same yes or no."""
    votes = VoteCombiner().fit(risks, labels).votes(risks)
    agreement = np.array([(votes == vote[:, None]).mean(axis=0) for vote in votes.T])
    distinct = len(np.unique(agreement, axis=0))
    return KMeans(min(size, distinct), n_init=25, random_state=0).fit_predict(agreement)
