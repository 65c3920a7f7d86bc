from apps.procedures.models import Procedure, ProcedureVersion, Training
from qms import sdk

sdk.serve("procedures", Procedure)
sdk.serve("procedure-versions", ProcedureVersion)
sdk.serve("training-records", Training)
