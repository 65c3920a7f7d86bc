"""Limits of T² for single observations from a normal process, its mean and covariance being estimated."""

from scipy.special import betaincinv, fdtri


def limit_for_new_points(points: int, variables: int, false_alarms: float) -> float:
    """Phase II: a new point is independent of the estimates."""
    scale = variables * (points + 1) * (points - 1) / (points * (points - variables))
    return float(scale * fdtri(variables, points - variables, 1 - false_alarms))


def limit_for_history(points: int, variables: int, false_alarms: float) -> float:
    """Phase I: each point is part of the estimates."""
    quantile = betaincinv(variables / 2, (points - variables - 1) / 2, 1 - false_alarms)
    return float((points - 1) ** 2 / points * quantile)
