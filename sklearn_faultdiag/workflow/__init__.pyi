from ._diagnosis import Diagnosis as Diagnosis
from ._inspection import Inspection as Inspection
from ._inspection import inspect_recording as inspect_recording
from ._model import Model as Model
from ._report import write_diagnosis_report as write_diagnosis_report
from ._report import write_inspection_report as write_inspection_report
from ._report import write_training_report as write_training_report
