"""VMD and the entropies beside their peers, on real windows and one thread."""

import functools

import numpy as np
from threadpoolctl import threadpool_limits

from sklearn_faultdiag import signal

from .decomposition import each, windows  # Also gives modewise one thread.
from .harness import best_time, publish, speed_row

LENGTHS = 512, 2048, 8192, 65_536
N_MODES, ALPHA, N_SWEEPS = 5, 2000, 100
# Beyond these a peer needs over 20 s or several gigabytes.
LONGEST_FOR_VMDPY = LONGEST_FOR_ENTROPYHUB_FUZZY = 8192


def standardised(n_times):
    """Give windows, many if short, so that no branch is learnt by heart."""
    X = windows(max(1, 4096 // n_times), n_times)
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)


def race(work, X, ours, peer_name, peer, target, agreement):
    """Time both sides on each row, and compare their last results."""
    results = {}

    def run(function):
        results[function] = each(function, X)()

    for function in ours, peer:
        function(X[0, :256])  # Compiles.
    times = [best_time(functools.partial(run, f), 0.3) / len(X) for f in (ours, peer)]
    note = agreement(np.array(results[ours]), np.array(results[peer]))
    return speed_row(work, times[0], peer_name, times[1], target=target, note=note)


def our_modes(x, n_sweeps=N_SWEEPS):
    return signal.vmd(x, N_MODES, ALPHA, tol=0, max_sweeps=n_sweeps).modes


def mode_difference(ours, theirs):
    """Compare each of our modes with the nearest of theirs, whose order differs."""
    distances = np.linalg.norm(ours[:, :, None] - theirs[:, None], axis=-1).min(axis=-1)
    return f"modes differ by {np.linalg.norm(distances) / np.linalg.norm(ours):.0e}"


def vmd_speed():
    """Time five modes at equal sweeps, against modewise and vmdpy.

    Differences are relative, in RMS. vmdpy keeps every sweep in memory, over 5 GB at
    65,536 samples, so it is not run there.
    """
    import modewise
    from vmdpy import VMD

    def modewise_modes(x):
        options = {"init": "uniform", "tolerance": 1e-300, "tau": 0.0}
        options["max_iterations"] = N_SWEEPS
        return modewise.vmd(x[None], 1.0, N_MODES, ALPHA, **options).modes[:, 0]

    def vmdpy_modes(x):
        return VMD(x, ALPHA, 0, N_MODES, False, 1, 0)[0]

    for n_times in LENGTHS:
        X, work = standardised(n_times), f"{n_times:,} samples, {N_SWEEPS} sweeps"
        yield race(work, X, our_modes, "modewise", modewise_modes, 10, mode_difference)
    # vmdpy's limit is fixed: it returns the modes of sweep 498.
    as_vmdpy = functools.partial(our_modes, n_sweeps=498)
    for n_times in LENGTHS:
        if n_times <= LONGEST_FOR_VMDPY:
            X, work = standardised(n_times)[:1], f"{n_times:,} samples, 498 sweeps"
            yield race(work, X, as_vmdpy, "vmdpy", vmdpy_modes, None, mode_difference)


def value_difference(ours, theirs):
    return f"values differ by {np.abs(ours - theirs).max():.0e}"


def entropy_speed():
    """Time each entropy. EntropyHub's fuzzy one would take 34 GB at 65,536 samples."""
    import antropy
    import EntropyHub

    def hub_fuzzy(x):
        return EntropyHub.FuzzEn(x, m=2, r=(0.2, 2))[0][-1]

    def hub_dispersion(x):
        return EntropyHub.DispEn(x, m=2, c=6, Norm=True)[0]

    for name, ours, peer_name, peer, target in [
        ("Sample", signal.sample_entropy, "antropy", antropy.sample_entropy, 5),
        ("Fuzzy", signal.fuzzy_entropy, "EntropyHub", hub_fuzzy, 30),
        ("Dispersion", signal.dispersion_entropy, "EntropyHub", hub_dispersion, 30),
    ]:
        for n_times in LENGTHS:
            X, work = standardised(n_times), f"{name}, {n_times:,} samples"
            if peer is not hub_fuzzy or n_times <= LONGEST_FOR_ENTROPYHUB_FUZZY:
                yield race(work, X, ours, peer_name, peer, target, value_difference)


if __name__ == "__main__":
    with threadpool_limits(1):
        publish(vmd_speed, entropy_speed)
