"""A copy of a model in which the modes and features can be read and replaced.

They may lie at any depth of pipelines, unions, `PerWindow` and blends. Tapping the
steps that compute them leaves every one of those to work as it usually does.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.validation import FloatArray
from .._core.window_transformer import WindowTransformer
from .._decomposition.base import Decomposer
from .._features.per_window import PerWindow


class Signal(NamedTuple):
    """One signal of a step's input or output: a channel, or one of its modes."""

    name: str  # As in `get_feature_names_out`.
    channel: str | None  # None if a step from outside this library made it.
    mode: str = ""


def private_copy(estimator: Any) -> tuple[Any, list[Any]]:
    """Copy a fitted model, silent and without caches; list its steps on windows."""
    copied: dict[int, Any] = {}
    model = copy.deepcopy(estimator, copied)
    steps = [s for s in copied.values() if isinstance(s, WindowTransformer | PerWindow)]
    for step in steps:
        step.verbose = 0
        if isinstance(step, PerWindow):
            step.memory = None
    return model, steps


class Tap:
    """Stands in for one step's computation: it records, then replays or recomputes.

    Attributes
    ----------
    step : WindowTransformer
        The step.
    first_input : ndarray of shape (n_signals, n_times)
        The first window that reached it.
    recorded : ndarray of shape (n_windows, n_outputs, ...)
        Its output in the first pass, once `finish_recording` has run.
    """

    recorded: FloatArray

    def __init__(self, step: WindowTransformer, in_use: list["Tap"]) -> None:
        self.step, self._in_use, self._compute = step, in_use, step._map
        self._chunks: list[FloatArray] | None = []
        self._to_replay: FloatArray | None = None

    def __call__(self, windows: NDArray[Any], *values: Any) -> FloatArray:
        """Give the output for the next chunk of windows."""
        if (rows := self._to_replay) is not None:
            self._to_replay = rows[len(windows) :]
            return rows[: len(windows)].copy()  # A later step may work in place.
        output = self._compute(windows, *values)
        if self._chunks is not None:
            if not self._chunks:
                self.first_input = windows[0].copy()
                self._in_use.append(self)
            self._chunks.append(output.copy())
        return output

    def finish_recording(self) -> None:
        """Join the chunks of the first pass."""
        self.recorded, self._chunks = np.concatenate(self._chunks or []), None

    def replay(self, output: FloatArray | None) -> None:
        """Give this in the next pass; if None, compute."""
        self._to_replay = output


def attach_taps(steps: list[Any]) -> list[Tap]:
    """Tap the steps of a private copy. The list fills as a pass reaches each."""
    in_use: list[Tap] = []
    for step in steps:
        if isinstance(step, PerWindow):
            step.n_jobs = 1  # A tap needs the chunks in order.
        else:
            step._map = Tap(step, in_use)
    return in_use


def replace_output(taps: list[Tap], changed: Tap, output: FloatArray) -> None:
    """Set up one pass in which a step gives ``output``."""
    is_stale = False
    for tap in taps:
        tap.replay(output if tap is changed else None if is_stale else tap.recorded)
        # Only modes feed further tapped steps.
        is_stale |= tap is changed and isinstance(tap.step, Decomposer)


def trace_signals(
    taps: list[Tap], first_window: FloatArray, channels: list[str]
) -> dict[Tap, list[Signal]]:
    """Say what each tap's input is, by matching it with the window or earlier modes."""
    known = [(first_window, [Signal(name, name) for name in channels])]
    inputs = {}
    for tap in taps:
        others = [Signal(f"x{k}", None) for k in range(len(tap.first_input))]
        inputs[tap] = next(
            (some for data, some in known if np.array_equal(data, tap.first_input)),
            others,
        )
        if isinstance(tap.step, Decomposer):
            known.append((tap.recorded[0], output_modes(tap, inputs[tap])))
    return inputs


def output_modes(tap: Tap, inputs: list[Signal]) -> list[Signal]:
    """List the slots that a decomposer makes of its input."""
    is_flat = len(tap.step.window_shape_) == 1
    return [
        Signal(
            slot if is_flat else f"{signal.name}_{slot}",
            signal.channel,
            f"{signal.mode} {slot}".lstrip(),
        )
        for signal in inputs
        for slot in tap.step._names()
    ]
