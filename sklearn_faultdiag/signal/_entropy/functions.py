"""Sample, fuzzy, dispersion and multiscale entropy, of one signal or many."""

import math

from numpy.typing import ArrayLike

from ..._core.validation import FloatArray, check_flag, check_integer, check_signal
from .scales import MAX_SCALES, Entropy, check_entropy, check_length, entropies_by_scale


def sample_entropy(
    x: ArrayLike, order: int = 2, tolerance: float = 0.2, *, delay: int = 1
) -> float | FloatArray:
    """Measure how seldom stretches that match go on matching (Richman, Moorman, 2000).

    It is ``ln(B / A)``, where B pairs of stretches match for ``order`` samples and A
    for one more. If none does, it is the logarithm of the number of pairs, the most
    that the length can show. A constant gives 0.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal, or many, of at most 2,097,152 samples.
    order : int, default=2
        Samples in a stretch, from 1 to 10.
    tolerance : float, default=0.2
        The most by which matching samples differ, in standard deviations of the signal.
    delay : int, default=1
        Distance between the samples of a stretch.

    Returns
    -------
    float or ndarray of shape (...)

    Examples
    --------
    >>> import numpy as np
    >>> noise = np.random.default_rng(0).normal(size=4096)
    >>> sample_entropy([noise, np.sin(0.1 * np.arange(4096))]).round(1)
    array([2.2, 0.2])
    """
    entropy = check_entropy("sample", order, delay, tolerance)
    return _first_scale(_compute(x, entropy))


def fuzzy_entropy(
    x: ArrayLike, order: int = 2, tolerance: float = 0.2, *, delay: int = 1
) -> float | FloatArray:
    """Measure sample entropy with a graded match (Chen et al., 2007).

    The signal is standardised, and each stretch loses its own mean. Two whose samples
    differ by at most d then match to the degree ``exp(-d**2 / tolerance)``. A constant
    gives 0. The time grows as the square of the length.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal, or many, of at most 262,144 samples.
    order : int, default=2
        Samples in a stretch, from 1 to 10.
    tolerance : float, default=0.2
        The width of the match, as a share of the signal's variance.
    delay : int, default=1
        Distance between the samples of a stretch.

    Returns
    -------
    float or ndarray of shape (...)

    Examples
    --------
    >>> import numpy as np
    >>> round(fuzzy_entropy(np.random.default_rng(0).normal(size=1024)), 1)
    1.4
    """
    entropy = check_entropy("fuzzy", order, delay, tolerance)
    return _first_scale(_compute(x, entropy))


def dispersion_entropy(
    x: ArrayLike,
    order: int = 2,
    n_classes: int = 6,
    *,
    delay: int = 1,
    normalize: bool = True,
) -> float | FloatArray:
    """Measure how evenly patterns of amplitude occur (Rostaghi and Azami, 2016).

    Each sample falls in one of ``n_classes`` ranges, which a Gaussian signal of the
    same mean and variance would fill equally. A constant gives 0.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal, or many.
    order : int, default=2
        Samples in a pattern, from 1 to 10.
    n_classes : int, default=6
        Ranges of amplitude, from 2 to 256. A signal should have more samples than
        there are patterns, ``n_classes**order``.
    delay : int, default=1
        Distance between the samples of a pattern.
    normalize : bool, default=True
        Divide by the largest possible entropy, ``ln(n_classes**order)``. If false, the
        result is in nats, as the method's authors give it.

    Returns
    -------
    float or ndarray of shape (...)

    Examples
    --------
    >>> round(dispersion_entropy([1, 1, 5, 5, 1], n_classes=2), 6)
    1.0
    """
    entropy = check_entropy("dispersion", order, delay, n_classes=n_classes)
    is_share = check_flag("normalize", normalize)
    shares = _first_scale(_compute(x, entropy))
    return shares if is_share else shares * entropy.order * math.log(n_classes)


def multiscale_entropy(
    x: ArrayLike,
    kind: str = "sample",
    n_scales: int = 10,
    *,
    refined: bool = False,
    order: int | None = None,
    delay: int = 1,
    tolerance: float = 0.2,
    n_classes: int = 6,
) -> FloatArray:
    """Measure an entropy on the means of blocks of 1, 2, 3, ... samples.

    The tolerance and the classes are those of the signal itself at every scale, as in
    Costa et al. (2002).

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal, or many.
    kind : {"sample", "fuzzy", "dispersion", "permutation"}, default="sample"
        The entropy. The last two are normalised to run from 0 to 1.
    n_scales : int, default=10
        The longest block.
    refined : bool, default=False
        Use the refined composite form (Wu et al., 2014), which pools the counts of
        every way to lay the blocks. It varies less on short signals.
    order : int, optional
        Samples in a pattern. By default 6 for the permutation entropy, otherwise 2.
    delay : int, default=1
        Distance between them, in blocks.
    tolerance : float, default=0.2
        As in `sample_entropy` and `fuzzy_entropy`.
    n_classes : int, default=6
        As in `dispersion_entropy`.

    Returns
    -------
    ndarray of shape (..., n_scales)

    Examples
    --------
    >>> import numpy as np
    >>> noise = np.random.default_rng(0).normal(size=8192)
    >>> multiscale_entropy(noise, n_scales=4, refined=True).round(1)
    array([2.2, 1.9, 1.7, 1.5])
    """
    return _compute(
        x,
        check_entropy(kind, order, delay, tolerance, n_classes),
        check_integer("n_scales", n_scales, 1, MAX_SCALES),
        check_flag("refined", refined),
    )


def _compute(
    x: ArrayLike, entropy: Entropy, n_scales: int = 1, refined: bool = False
) -> FloatArray:
    signals = check_signal(x, batch=True)
    n_times = signals.shape[-1]
    check_length(entropy, n_times, n_scales, refined)
    values = entropies_by_scale(
        signals.reshape(-1, n_times), entropy, n_scales, refined
    )
    return values.reshape(*signals.shape[:-1], n_scales)


def _first_scale(values: FloatArray) -> float | FloatArray:
    return float(values[0]) if values.ndim == 1 else values[..., 0]
