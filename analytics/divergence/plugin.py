"""The divergence selector as a plugin."""

from pydantic import Field

from analytics.contract import Fit, LabelledCards, Parameters, Progress, Selector, State
from analytics.discriminant.sample import Sample
from analytics.divergence.selection import largest_set, select


class SelectionParameters(Parameters):
    threshold: float = Field(
        default=90,
        ge=0,
        title="Divergence threshold",
        description="How far apart a set of inputs must put the classes. Real data seldom reaches 90.",
    )
    gate: float = Field(
        default=1,
        ge=0,
        le=50,
        title="Error gate (%)",
        description="The most held-out error that a set may have. If it has more, the next set is tried.",
    )
    max_features: int = Field(default=15, ge=1, le=50, title="Most inputs to try in a set")
    n_features: int | None = Field(
        default=None,
        ge=1,
        le=50,
        title="Number of inputs to keep",
        description="Leave it empty to let the threshold and the gate decide.",
    )


class DivergenceSelection(Selector):
    key = "divergence_selector"
    title = "Divergence selector"
    description = "Finds the few measurements that tell the classes apart."
    version = "1.0"
    parameters_model = SelectionParameters

    @classmethod
    def fit(cls, data: LabelledCards, parameters: SelectionParameters, seed: int, progress: Progress) -> Fit:
        # The report needs SciPy and scikit-learn, and the web server never fits.
        from analytics.divergence.report import write_report

        sample = Sample.of_cards(data)
        largest = largest_set(sample, parameters.n_features, parameters.max_features)
        selection = select(sample, largest, parameters.threshold, parameters.gate / 100, progress)
        size = parameters.n_features or selection.best_size
        report = write_report(data, sample, selection, size, size_was_set=bool(parameters.n_features))
        for chart in report.charts:  # The first trace is drawn in green.
            chart.traces.sort(key=lambda trace: trace.name != data.good)
        progress(1)
        return Fit(State({"selected": [data.features[i] for i in selection.path.features[:size]]}), report)

    def selected(self) -> list[str]:
        return list(self.state.values["selected"])
