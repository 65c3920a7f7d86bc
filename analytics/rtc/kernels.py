"""The compiled loops: a lasso logistic regression, and the two charts that refit it at every point.

They share one file because numba's cache notices changes only in the file of the function called. They are
plain loops because array expressions take several times as long to compile.
"""

from collections.abc import Callable
from math import log, sqrt
from typing import Any

import numpy as np
from numba import njit

MOST_FEATURES = 12
"""The adaptive chart fits only so many of the best-scoring features, which bounds the cost of a point."""
_ROUGH = 0.5


def _compiled(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        return njit(**options)(function)


@_compiled
def _loss(x: np.ndarray, size: int, beta: np.ndarray, weights: np.ndarray, work: np.ndarray) -> float:
    """Return the logistic loss, and leave each point's log-odds, slope and curvature in `work[0:3]`.

    `x[:size]` is (features, points): first the reference with weight 1, then the window with `weights`.
    """
    points = x.shape[1]
    references = points - len(weights)
    odds, slope, curvature, tail = work[0], work[1], work[2], work[3]
    for i in range(points):
        odds[i] = 0.0
    for j in range(size):
        coefficient = beta[j]
        for i in range(points):
            odds[i] += coefficient * x[j, i]
    for i in range(points):
        # exp(−|odds|) to 1e-11, as a polynomial's 256th power: the library's exp is not vectorised.
        u = max(-abs(odds[i]), -40.0) / 256
        e = 1 + u * (1 + u * (1 / 2 + u * (1 / 6 + u * (1 / 24 + u * (1 / 120 + u * (1 / 720 + u / 5040))))))
        for _ in range(8):
            e *= e
        tail[i] = 1 + e
        larger = 1 / (1 + e)
        slope[i] = larger if odds[i] > 0 else e * larger
        curvature[i] = e * larger * larger
    loss, product = 0.0, 1.0
    for i in range(references):
        loss += max(odds[i], 0.0)
        product *= tail[i]
    for lag in range(len(weights)):
        i = references + lag
        loss += weights[lag] * (max(-odds[i], 0.0) + log(tail[i]))
        slope[i] = weights[lag] * (slope[i] - 1)
        curvature[i] *= weights[lag]
    return loss + log(product)


@_compiled
def _hessian(
    x: np.ndarray, size: int, curvature: np.ndarray, scaled: np.ndarray, hessian: np.ndarray
) -> None:
    """Write the loss's second derivatives, summed in the precision of `scaled`, which is room to work in."""
    points, roots = scaled.shape[1], scaled[size + 3]
    for i in range(x.shape[1]):
        roots[i] = sqrt(curvature[i])
    for j in range(size):
        for i in range(x.shape[1]):
            scaled[j, i] = x[j, i] * roots[i]
    zero = scaled[size, 0]
    for j in range(0, size, 2):
        for k in range(0, j + 2, 4):  # Eight sums in one pass keep the processor's pipeline full.
            a = b = c = d = e = f = g = h = zero
            for i in range(points):
                first, second = scaled[j, i], scaled[j + 1, i]
                a, e = a + first * scaled[k, i], e + second * scaled[k, i]
                b, f = b + first * scaled[k + 1, i], f + second * scaled[k + 1, i]
                c, g = c + first * scaled[k + 2, i], g + second * scaled[k + 2, i]
                d, h = d + first * scaled[k + 3, i], h + second * scaled[k + 3, i]
            for place, total in enumerate((a, b, c, d, e, f, g, h)):
                row, column = j + place // 4, k + place % 4
                if column <= row < size:
                    hessian[row, column] = hessian[column, row] = total


@_compiled
def _lasso(
    x: np.ndarray,
    size: int,
    beta: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    tolerance: float,
    work: np.ndarray,
) -> float:
    """Minimise loss + penalty·|beta[1:]| by proximal Newton steps from `beta`, and return the minimum.

    `x[0]` is all ones, for the unpenalised intercept. It stops after a step shorter than `tolerance`;
    convergence is quadratic, so about the square of that is left.
    """
    points = x.shape[1]
    # Columns of zeros fill the last vector register of a long row.
    width = size if size <= MOST_FEATURES + 1 else (size + 15) // 16 * 16
    small = np.zeros((size + 3, width))
    gradient, step, inverses = small[size], small[size + 1], small[size + 2]
    slope, curvature = work[1], work[2]
    scaled = np.zeros((size + 4, (points + 15) // 16 * 16), np.float32)
    objective = _loss(x, size, beta, weights, work)
    for j in range(1, size):
        objective += penalty * abs(beta[j])
    for _ in range(100):
        _hessian(x, size, curvature, scaled, small)
        for j in range(size):
            total = 0.0
            for i in range(points):
                total += x[j, i] * slope[i]
            gradient[j], step[j] = total, 0.0
            small[j, j] = small[j, j] * (1 + 1e-6) + 1e-9
        # Eliminating the intercept takes out the correlation that would slow coordinate descent most.
        for j in range(1, size):
            share = small[0, j] / small[0, 0]
            gradient[j] -= share * gradient[0]
            for k in range(width):
                small[j, k] -= share * small[0, k]
            small[j, 0], inverses[j] = 0.0, 1 / small[j, j]
        first = 0.0
        for sweep in range(1000):
            moved = 0.0
            for j in range(1, size):
                free = (beta[j] + step[j]) * small[j, j] - gradient[j]
                shrunk = (max(free - penalty, 0.0) + min(free + penalty, 0.0)) * inverses[j]
                change = shrunk - beta[j] - step[j]
                if change != 0:
                    step[j] = shrunk - beta[j]
                    moved = max(moved, abs(change))
                    for k in range(width):
                        gradient[k] += change * small[j, k]
            if sweep == 0:
                first = moved
            if moved <= (0.1 if first > 0.02 else 0.01) * first + 1e-10:  # Far off, a rough step will do.
                break
        total = gradient[0]
        for j in range(1, size):
            total += small[0, j] * step[j]
        step[0] = -total / small[0, 0]

        longest, taken, length, trial = 0.0, 0.0, 1.0, objective
        for j in range(size):
            longest = max(longest, abs(step[j]))
        for _ in range(60):
            trial = 0.0
            for j in range(size):
                beta[j] += (length - taken) * step[j]
                trial += penalty * abs(beta[j]) if j else 0.0
            trial += _loss(x, size, beta, weights, work)
            if trial <= objective + 1e-9:
                break
            taken, length = length, length / 2
        objective = trial
        if longest < tolerance:
            break
    return objective


@_compiled
def classic_contrasts(
    reference: np.ndarray,
    padding: np.ndarray,
    levels: np.ndarray,
    ages: np.ndarray,
    penalty: float,
    precision: float,
    coefficients: np.ndarray,
    statistic: np.ndarray,
    contributions: np.ndarray,
) -> None:
    """Chart the last `len(ages)` rows of `levels`, each from the solution of the one before.

    `reference` is (variables, points). `coefficients`, the intercept first, is left at the last solution.
    """
    variables, references = reference.shape
    window = len(padding)
    # Points of no weight fill the last vector register, which makes the inner loops much faster.
    points = (references + window + 15) // 16 * 16
    every, x = np.empty((variables, points)), np.empty((variables + 1, points))
    work, weights, beta = np.empty((4, points)), np.empty(points - references), np.empty(variables + 1)
    chosen, position = np.empty(variables + 1, np.int64), np.empty(variables, np.int64)
    for i in range(points):
        x[0, i] = 1.0
    for lag in range(len(weights)):
        weights[lag] = lag < window
    for j in range(variables):
        for i in range(points):
            every[j, i] = reference[j, i] if i < references else 0.0
    for t in range(len(ages)):
        row = len(levels) - len(ages) + t
        for lag in range(window):
            for j in range(variables):
                every[j, references + lag] = levels[row - lag, j] if lag < ages[t] else padding[lag, j]
        for j in range(variables):
            position[j] = 0
            if ages[t] == 1:
                coefficients[j + 1] = 0.0
        beta[0] = log(window / references) if ages[t] == 1 else coefficients[0]
        # The working set starts as the variables in use, then takes in those that break the KKT conditions.
        # Until it has settled, rough solutions will do.
        size, tolerance = len(beta) - variables, 0.0
        for attempt in range(2 * variables + 3):
            # A variable that came to nothing leaves the set, since a step costs the square of its size.
            for k in range(size - 1 if variables > 6 else 0, 0, -1):
                if beta[k] == 0:
                    size -= 1
                    coefficients[chosen[k] + 1], position[chosen[size]] = 0.0, k
                    position[chosen[k]], chosen[k], beta[k] = 0, chosen[size], beta[size]
                    for i in range(points):
                        x[k, i] = x[size, i]
            before = size
            for j in range(variables):
                if position[j]:
                    continue
                if attempt == 0:
                    wanted = coefficients[j + 1] != 0 or variables <= 6
                else:
                    gradient = 0.0
                    for i in range(points):
                        gradient += every[j, i] * work[1, i]
                    wanted = abs(gradient) > penalty
                if wanted:
                    position[j], chosen[size], beta[size] = size, j, coefficients[j + 1]
                    for i in range(points):
                        x[size, i] = every[j, i]
                    size += 1
            if size == before and tolerance == precision:
                break
            tolerance = precision if (attempt and size == before) or size > variables else _ROUGH
            _lasso(x, size, beta, weights, penalty, tolerance, work)
        coefficients[0] = beta[0]
        for k in range(1, size):
            coefficients[chosen[k] + 1] = contributions[t, chosen[k]] = beta[k]
        total = 0.0
        for lag in range(window):
            total += work[0, references + lag]
        statistic[t] = total / window


@_compiled
def adaptive_contrasts(
    reference: np.ndarray,
    features: np.ndarray,
    seen: np.ndarray,
    gaps: np.ndarray,
    ages: np.ndarray,
    decays: np.ndarray,
    lengths: np.ndarray,
    gains: np.ndarray,
    threshold: float,
    statistic: np.ndarray,
    windows: np.ndarray,
    fitted: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Chart the last `len(ages)` rows of `features`: locations, then as many spreads.

    A feature is 0 where `seen` is, and `gaps` marks the rows that have such. Window w weighs a lag by
    `decays[w, lag]`, up to `lengths[w]`, and scales each feature by `gains[w]`. For each point this writes
    the drop in penalised loss, the window used, the features fitted and each one's signed share.
    """
    count, references = reference.shape
    scores, scales = np.empty((len(lengths), count), np.float32), np.empty((len(lengths), count), np.float32)
    observed, room = np.empty(count, np.float32), np.empty((MOST_FEATURES + 5) * (references + lengths[-1]))
    beta, excesses, all_weights = np.empty(MOST_FEATURES + 1), np.empty(MOST_FEATURES), np.empty(lengths[-1])
    for t in range(len(ages)):
        row = len(features) - len(ages) + t
        best, promise, boost = 0, 0.0, 1.0
        for w in range(len(lengths)):
            length, gapped = min(lengths[w], ages[t]), False
            total, squares = 0.0, 0.0
            scored = count if gains[w, count - 1] else count // 2  # The long window leaves spreads out.
            for f in range(count):
                scores[w, f], scales[w, f], observed[f] = 0, gains[w, f], 0
            for lag in range(length):
                decay = decays[w, lag]
                total, squares, gapped = total + decay, squares + decay * decay, gapped or gaps[row - lag]
                for f in range(scored):
                    scores[w, f] += decay * features[row - lag, f]
            if gapped:  # What was seen of a feature stands in for the rest, up to a point.
                for lag in range(length):
                    decay = decays[w, lag] * decays[w, lag]
                    for f in range(count):
                        observed[f] += decay * seen[row - lag, f]
                for f in range(count):
                    scales[w, f] *= sqrt(squares / max(observed[f], 0.1 * squares))
            excess, unit = 0.0, 1 / sqrt(squares)
            for f in range(count):
                score = scores[w, f] * scales[w, f] * unit
                score = max((abs(score) if 2 * f < count else score) - threshold, 0.0)
                scores[w, f] = score
                excess += score * score
            if excess > promise:
                # Weights whose sum equals their sum of squares count as that many points, even when young.
                best, promise, boost = w, excess, total / squares
        if promise == 0:  # No score reaches the penalty, so the intercept alone is the solution.
            continue

        size, weakest = 0, 0
        for f in range(count):
            if scores[best, f] > (excesses[weakest] if size == MOST_FEATURES else 0.0):
                slot = weakest if size == MOST_FEATURES else size
                fitted[t, slot], excesses[slot], size = f, scores[best, f], max(size, slot + 1)
                for k in range(size):
                    weakest = k if excesses[k] < excesses[weakest] else weakest
        length, mass = min(lengths[best], ages[t]), 0.0
        weights, points = all_weights[:length], references + length
        work = room[: 4 * points].reshape((4, points))
        x = room[4 * points : (size + 5) * points].reshape((size + 1, points))
        for lag in range(length):
            weights[lag] = boost * decays[best, lag]
            mass += weights[lag]
        for i in range(points):
            x[0, i] = 1.0
        beta[0] = log(mass / references)
        for k in range(size):
            f, beta[k + 1] = fitted[t, k], 0.0
            for i in range(references):
                x[k + 1, i] = reference[f, i]
            for lag in range(length):
                x[k + 1, references + lag] = features[row - lag, f] * scales[best, f]
        rest = references / (references + mass)
        null = -references * log(rest) - mass * log(1 - rest)
        drop = null - _lasso(x, size + 1, beta, weights, threshold * sqrt(mass) * rest, 0.02, work)
        statistic[t], windows[t] = max(drop, 0.0), best
        for k in range(size):
            shares[t, k] = beta[k + 1] * excesses[k]
