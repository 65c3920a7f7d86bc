"""How much each view is worth for a target, and the similarity that follows from it."""

import numpy as np
from scipy import linalg

from analytics.knn.views import View

_ROUNDS = 8
_NOISE = 0.4
_PRIOR_CASES = 2.0
# Reports that copy each other make spelling look sufficient, but the next writer will use other words.
_PRIOR_CASES_FOR_MEANING = 40.0
_TEXT_WORTH = {"words": 1, "fragments": 1, "meaning": 1.4}


def default_worth(views: list[View], others: float = 0.5) -> tuple[np.ndarray, float]:
    """Return the views' shares and the labels' noise as they stand before anything is learned.

    A field that is not text weighs `others`, where a text's words weigh 1.
    """
    worth = np.array([_TEXT_WORTH.get(view.kind, others) for view in views], np.float32)
    return worth / worth.sum(), _NOISE


def learn_worth(views: list[View], cosines: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the shares and the noise under which the labels are most likely.

    The labels (cases, classes) are taken as a Gaussian process with covariance `Σ wᵥ Kᵥ + noise·I`, where
    `cosines` (views, cases, cases) holds each Kᵥ. MacKay's fixed point maximises its marginal likelihood;
    a prior keeps a handful of cases from silencing a field.
    """
    start, noise = default_worth(views)
    centred = labels - labels.mean(axis=0, dtype=np.float32)
    if not centred.any():
        return start, noise
    centred /= np.sqrt(np.mean(centred**2))
    identity = np.eye(len(labels), dtype=np.float32)
    parts = np.vstack([cosines.reshape(len(views), -1), identity.ravel()])
    prior = np.append(start, noise).astype(np.float32)
    sizes = prior.copy()
    is_meaning = [*(view.kind == "meaning" for view in views), False]
    firmness = np.where(is_meaning, _PRIOR_CASES_FOR_MEANING, _PRIOR_CASES).astype(np.float32) * prior
    for _ in range(_ROUNDS):
        inverse = linalg.inv((sizes @ parts).reshape(identity.shape) + 0.01 * identity, assume_a="pos")
        dual = inverse @ centred
        explained = sizes**2 * (parts @ (dual @ dual.T).ravel()) / labels.shape[1]
        freedom = sizes * (parts @ inverse.ravel())
        sizes = (explained + firmness * prior) / (freedom + firmness)
    return sizes[:-1] / sizes[:-1].sum(), float(sizes[-1] / sizes[:-1].sum())


def main_field(views: list[View], worth: np.ndarray) -> np.ndarray:
    """Return the shares with every field dropped but the one that is worth most."""
    same_field = np.array([[one.fields == other.fields for other in views] for one in views])
    kept = worth * same_field[np.argmax(same_field @ worth)]
    return kept / kept.sum()


def similarity(worth: np.ndarray, overlap: np.ndarray, filled: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """Scale the weighted sum of cosines to 0..1, leaving out the views that either case lacks.

    `overlap` is (new, stored); `filled` (views, new) and `stored` (views, stored) say who has which view.
    """
    shared = (filled.T * worth) @ stored
    return (overlap / np.maximum(shared, 1e-12)).clip(0, 1)
