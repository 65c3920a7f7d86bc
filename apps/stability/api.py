from apps.stability.models import Condition, Protocol, Pull, Report, Study, TrendWarning
from apps.stability.samples import STABILITY
from qms import sdk

sdk.serve("stability-protocols", Protocol, "conditions")
sdk.serve("stability-conditions", Condition)
sdk.serve("stability-studies", Study)
sdk.serve("stability-pulls", Pull)
sdk.serve("stability-warnings", TrendWarning)
sdk.serve("stability-reports", Report)
sdk.serve_results(STABILITY)
