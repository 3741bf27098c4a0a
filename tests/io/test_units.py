import numpy as np
import pytest

from sklearn_faultdiag.io import Recording
from sklearn_faultdiag.signal._units import conversion_factor, find_unit

SPELLINGS = {
    "g": "G|g's|[g]|g pk|gRMS",
    "mg": "mG|milli-g",
    "m/s2": "m/s²|m/s^2|M/S**2|m/s/s|m/sec2|m·s⁻²|m s-2|m_s2|metres per second squared",
    "mm/s": "mm/sec|MM/S rms|mm s^-1|millimeters/second|mm_s",
    "in/s": "ips|inch/sec|inches per second",
    "um": "µm|μm|microns|micrometre|um p-p",
    "mil": "mils|thou|Mils pk-pk",
    "Pa": "pascal|PA",
    "V": "Volts|volt|v",
}


@pytest.mark.parametrize("symbol", SPELLINGS)
def test_spellings(symbol):
    assert {find_unit(text).symbol for text in SPELLINGS[symbol].split("|")} == {symbol}


@pytest.mark.parametrize("text", ["ms", "s", "mV/g", "g²/Hz", "rpm", "deg/s", "", None])
def test_other_text_is_no_unit(text):
    assert find_unit(text) is None


@pytest.mark.parametrize(
    ("source", "target", "factor"),
    [
        ("g", "m/s2", 9.80665),
        ("mg", "g", 1e-3),
        ("in/s", "mm/s", 25.4),
        ("mil", "um", 25.4),
        ("MPa", "mPa", 1e9),
        ("dps", "DPS", 1),
    ],
)
def test_factors(source, target, factor):
    assert conversion_factor(source, target) == pytest.approx(factor)


@pytest.mark.parametrize("target", ["mm/s", "V", "dps"])
def test_no_conversion_across_quantities(target):
    with pytest.raises(ValueError, match=r"g \(acceleration\) cannot be converted"):
        conversion_factor("g", target)


def test_a_recording_has_a_unit_for_each_channel_and_a_speed_for_each_sample():
    arguments = np.zeros((2, 4)), 1.0, ["x", "y"]
    assert Recording(*arguments).units == [None, None]
    assert Recording(*arguments, speed_trace=[0, 10, 20, 30]).speed == 20
    with pytest.raises(ValueError, match="units must be"):
        Recording(*arguments, units=["g"])
    with pytest.raises(ValueError, match=r"speed_trace must have shape \(4,\)"):
        Recording(*arguments, speed_trace=np.ones(3))
