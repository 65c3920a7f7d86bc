"""The report of a chart whose limit was calibrated on its history."""

import numpy as np

from analytics.contract import Chart, Figure, Report, Trace
from analytics.monitoring.calibration import Calibration

_ADVISED_POINTS = 200
_DRAWN_POINTS = 1000


def history_chart(
    title: str, statistic: np.ndarray, upper: np.ndarray | float, lower: np.ndarray | None = None
) -> Chart:
    """Draw a statistic with its limits. Thinning keeps each stretch's highest and lowest point."""
    kept = np.flatnonzero(~np.isnan(statistic))
    if len(kept) > _DRAWN_POINTS:
        parts = np.array_split(kept, _DRAWN_POINTS // 2)
        kept = np.unique([part[pick(statistic[part])] for part in parts for pick in (np.argmin, np.argmax)])
    x = (kept + 1.0).tolist()
    lines = {
        "Statistic": statistic,
        "Upper limit": np.broadcast_to(upper, statistic.shape),
        "Lower limit": lower,
    }
    return Chart(
        title=title,
        x_label="Point",
        y_label="Statistic",
        traces=[Trace(name=name, x=x, y=y[kept].tolist()) for name, y in lines.items() if y is not None],
    )


def calibration_report(
    calibration: Calibration, shape: tuple[int, ...], arl0: float, warnings: list[str]
) -> Report:
    points, variables = shape
    low, high = calibration.arl0_range
    warnings = list(warnings)
    if points < _ADVISED_POINTS:
        warnings.append(
            f"The history has only {points} points. With {_ADVISED_POINTS} or more, the rate of false "
            "alarms is surer and small shifts are seen sooner."
        )
    if calibration.drifting:
        warnings.append(
            "The process drifted slowly in this period. The chart was made less sensitive to allow for it, but "
            "may still raise more false alarms than stated. Choose a longer period if there is one, and check "
            "that it holds no fault or change of set point."
        )
    if calibration.extrapolated:
        warnings.append(
            "False alarms this rare cannot be simulated, so the limit is extrapolated and their rate is a rough guide."
        )
    return Report(
        summary=(
            f"Learned from {points:,} points of {variables:,} variables. While the process stays as it was, "
            f"expect a false alarm about every {arl0:,.0f} points; the true figure is likely to be "
            f"between {low:,.0f} and {high:,.0f}."
        ),
        warnings=warnings,
        figures=[
            Figure(
                name="Points between false alarms",
                value=arl0,
                interval=(low, high),
                help="The target (ARL0), and the range that holds the true value in about nine fits of ten.",
            ),
            Figure(
                name="Held-out history in alarm",
                value=100 * float(np.mean(calibration.held_out > calibration.limit)),
                unit="%",
                help="Points of the history above the limit, each judged by a model that did not learn it.",
            ),
            Figure(name="Limit", value=calibration.limit),
        ],
        charts=[history_chart("Held-out history", calibration.held_out, calibration.limit)],
    )
