from . import datasets as datasets
from . import evaluation as evaluation
from . import io as io
from . import kernels as kernels
from . import pipelines as pipelines
from . import plot as plot
from . import signal as signal
from . import workflow as workflow
from ._decomposition.emd import CEEMDANTransformer as CEEMDANTransformer
from ._decomposition.emd import EEMDTransformer as EEMDTransformer
from ._decomposition.emd import EMDTransformer as EMDTransformer
from ._decomposition.emd import MEEMDTransformer as MEEMDTransformer
from ._diagnosis import AugmentedClassifier as AugmentedClassifier
from ._diagnosis import Diagnoser as Diagnoser
from ._diagnosis import Verdict as Verdict
from ._features.ar_spectrum import ARSpectrumEnergy as ARSpectrumEnergy
from ._features.envelope import EnvelopeFeatures as EnvelopeFeatures
from ._features.multi_domain import MultiDomainFeatures as MultiDomainFeatures
from ._features.per_window import PerWindow as PerWindow
from ._features.profile import SpectralProfile as SpectralProfile
from ._kernel_models import ELMClassifier as ELMClassifier
from ._kernel_models import KPLSReducer as KPLSReducer
from ._kernel_models import WaveletKELMClassifier as WaveletKELMClassifier
from ._kernel_models import WaveletKELMClassifierCV as WaveletKELMClassifierCV
from ._kernel_models import WaveletKELMRegressor as WaveletKELMRegressor

__version__: str
