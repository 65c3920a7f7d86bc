from apps.capa.models.action import Action, EffectivenessCheck
from apps.capa.models.advice import Advisor, Suggestion, SuggestionOutcome
from apps.capa.models.analysis import Hypothesis
from apps.capa.models.encoders import ReportVector, SentenceEncoder
from apps.capa.models.links import AffectedBatch, RelatedCase
from apps.capa.models.matrix import RiskMatrix
from apps.capa.models.nonconformance import Nonconformance
from apps.capa.models.repeats import Comparison
from apps.capa.models.site import ListEntry, TimeLimits

__all__ = [
    "Action",
    "Advisor",
    "AffectedBatch",
    "Comparison",
    "EffectivenessCheck",
    "Hypothesis",
    "ListEntry",
    "Nonconformance",
    "RelatedCase",
    "ReportVector",
    "RiskMatrix",
    "SentenceEncoder",
    "Suggestion",
    "SuggestionOutcome",
    "TimeLimits",
]
