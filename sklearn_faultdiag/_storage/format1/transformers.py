"""Format 1 to format 2: the transformers gain the constants they were fitted with.

The values here are those of format 1, and stay so when the defaults are retuned.
"""

from typing import Any

from ...signal._envelope.settings import EnvelopeSettings

_ENVELOPE_SETTINGS = EnvelopeSettings(
    detection_threshold=9.0,
    segment_turns=24,
    segment_impacts=9,
    min_segment_samples=2048,
    whitening_blocks=64,
    tone_ratio=2.0,
    max_halvings=4,
    min_band_bins=32,
    band_margin=1.5,
    kurtosis_trim=0.03125,
    taper=0.1,
    floor_bins=48,
    floor_orders=2.0,
    half_weight_slip=0.2,
    min_weight=0.01,
    speed_tolerance=0.005,
    shaft_line_decay=1.4,
    defect_line_decay=0.6,
    comb_harmonics=24,
    hump_half_width=0.08,
    flank_start=0.15,
    flank_stop=0.45,
)


def adding(**constants: Any) -> Any:
    """Give a migration that adds constants to an estimator's state."""
    return lambda parameters, state: (parameters, state | constants)


# The name of a fitted estimator, and (parameters, state) -> (parameters, state).
MIGRATIONS: dict[str, Any] = {
    "ARSpectrumEnergy": adding(_silent_share=1e-12),
    "EnvelopeFeatures": adding(_settings=_ENVELOPE_SETTINGS),
    "EMDTransformer": adding(_max_adaptive_sifts=100),
    "EEMDTransformer": adding(_max_adaptive_sifts=100),
    "CEEMDANTransformer": adding(_max_adaptive_sifts=100),
    "MEEMDTransformer": adding(_max_adaptive_sifts=100),
}
