"""The advisor as a plugin. The numerics load on use, so that its form costs the web server nothing."""

import warnings
from typing import Any

from analytics.contract import Advice, Advisor, CaseHistory, Fit, Neighbour, Progress, State, UnusableData
from analytics.knn.conclusion import write_conclusion
from analytics.knn.settings import KNNParameters

MIN_CASES = 10
_SIMILAR_SHOWN = 5


class IterativeKNNAdvisor(Advisor):
    key = "iterative_knn"
    title = "Iterative nearest neighbours"
    description = "Suggests category, risk, root cause and actions from the most similar closed cases."
    version = "1.1"
    parameters_model = KNNParameters

    def __init__(self, parameters: KNNParameters, state: State) -> None:
        from analytics.knn.storage import from_state

        super().__init__(parameters, state)
        self._knn = from_state(state)

    @classmethod
    def fit(cls, data: CaseHistory, parameters: KNNParameters, seed: int, progress: Progress) -> Fit:
        from analytics.knn.estimator import IterativeKNN
        from analytics.knn.report import write_report
        from analytics.knn.storage import to_state

        if len(data.cases) < MIN_CASES:
            raise UnusableData(f"The advisor needs {MIN_CASES} closed cases, and has {len(data.cases)}.")
        fields = {name: value for name, value in vars(data).items() if name != "cases"}
        knn = IterativeKNN(**fields, **parameters.model_dump())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No case has the field")  # The report says what went unused.
            knn.fit(data.cases)
            progress(0.5)
            report = write_report(knn, list(data.cases), lambda done: progress(0.5 + done / 2))
        return Fit(to_state(knn), report)

    def advise(self, case: dict[str, Any], confirmed: dict[str, list[str]]) -> Advice:
        if needed := self.state.values.get("encoder"):
            if self.encoder is None or self.encoder.sha256 != needed:
                raise UnusableData(f"This model needs the encoder with the SHA-256 {needed}.")
            self._knn.encoder_ = self.encoder
        [targets] = self._knn.suggest([case], [confirmed])
        remedies = targets.pop(self._knn.remedy) if self._knn.remedy else None
        # The first target that knows a case speaks for it: the later ones' similarity includes guesses.
        by_id: dict[str, Neighbour] = {}
        for suggestion in targets.values():
            if len(by_id) < _SIMILAR_SHOWN:
                by_id = {each.id: each for each in suggestion.neighbours} | by_id
        similar = sorted(by_id.values(), key=lambda each: -each.similarity)[:_SIMILAR_SHOWN]
        conclusion = write_conclusion(targets, similar, confirmed)
        return Advice(targets=targets, similar=similar, conclusion=conclusion, remedies=remedies)
