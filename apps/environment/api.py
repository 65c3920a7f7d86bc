from apps.environment.models import Isolate, MissedSample, SamplingPoint
from apps.environment.samples import ROOMS_AND_WATER
from qms import sdk

sdk.serve("sampling-points", SamplingPoint)
sdk.serve("missed-samples", MissedSample)
sdk.serve("organisms", Isolate)
sdk.serve_results(ROOMS_AND_WATER)
