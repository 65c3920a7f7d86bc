"""What a plugin is given and what it must return."""

from analytics.contract.advisor import Advice, Advisor, CaseHistory, Neighbour, Suggestion
from analytics.contract.classifier import Classifier, Grade, LabelledCards, Selector
from analytics.contract.encoder import Encoder
from analytics.contract.monitor import Band, Companion, Monitor, Monitoring, Series
from analytics.contract.plugin import Fit, Parameters, Plugin, Progress, UnusableData
from analytics.contract.report import Chart, Figure, Report, Table, Trace
from analytics.contract.skill import Skill
from analytics.contract.state import State

__all__ = [
    "Advice",
    "Advisor",
    "Band",
    "CaseHistory",
    "Chart",
    "Classifier",
    "Companion",
    "Encoder",
    "Figure",
    "Fit",
    "Grade",
    "LabelledCards",
    "Monitor",
    "Monitoring",
    "Neighbour",
    "Parameters",
    "Plugin",
    "Progress",
    "Report",
    "Selector",
    "Series",
    "Skill",
    "State",
    "Suggestion",
    "Table",
    "Trace",
    "UnusableData",
]
