"""The tuned constants of envelope analysis (see docs/methods/envelope.rst)."""

from typing import NamedTuple


class EnvelopeSettings(NamedTuple):
    """A fitted `EnvelopeFeatures` keeps these, so retuning changes no saved model."""

    # The score in decibels that noise stays below.
    detection_threshold: float = 9.0

    # A segment holds at least this many shaft turns, slowest impacts, and samples.
    segment_turns: int = 24
    segment_impacts: int = 9
    min_segment_samples: int = 2048

    # Whitening divides by the medians of this many blocks of the spectrum.
    whitening_blocks: int = 64
    # A bin this many times the median is a tone. Noise passes twice it in 1 bin of 16.
    tone_ratio: float = 2.0

    # Bands are halved this often, but stay wide enough for a median and a kurtosis,
    max_halvings: int = 4
    min_band_bins: int = 32
    # and this many times as wide as the frequency of the highest line.
    band_margin: float = 1.5
    # The share of an envelope left out of its kurtosis at each end, where the jump
    # from the window's end to its start rings like an impact.
    kurtosis_trim: float = 1 / 32
    # The share of an envelope that is tapered at each end. More would hide bursts.
    taper: float = 0.1

    # The noise floor is the median of blocks of at least this many bins and shaft
    # orders: enough to be steady, and to pass under a family of sidebands.
    floor_bins: int = 48
    floor_orders: float = 2.0

    # A rate weighs half as much at this share of the greatest slip as at none.
    half_weight_slip: float = 0.2
    # Pairs of band and rate below this share of the best one's weight are left out.
    min_weight: float = 0.01

    # The relative error of speed within which shaft harmonics are sought.
    speed_tolerance: float = 0.005
    # A line and its first side lobe lie under exp(-decay * bins**2). A defect's line is
    # wider than the shaft's, since its rate wanders.
    shaft_line_decay: float = 1.4
    defect_line_decay: float = 0.6

    # The number of cage harmonics in a comb.
    comb_harmonics: int = 24
    # Distances from a harmonic, as shares of the rate: a hump's end, and its flanks.
    hump_half_width: float = 0.08
    flank_start: float = 0.15
    flank_stop: float = 0.45


DEFAULT_SETTINGS = EnvelopeSettings()
# The score in decibels that no healthy bearing reached under an accelerometer.
STRONG_SCORE = 16.0
