"""The kinematics of a rolling bearing."""

import math
from collections.abc import Mapping
from typing import Any

from .._core.validation import check_integer, check_real


def defect_orders(
    n_balls: int,
    ball_diameter: float,
    pitch_diameter: float,
    contact_angle: float = 0.0,
) -> dict[str, float]:
    """Give the rates at which a bearing's defects strike, per turn of the shaft.

    The inner ring turns with the shaft and the outer ring stands still.

    Parameters
    ----------
    n_balls : int
        The number of balls or rollers in a row.
    ball_diameter : float
        Their diameter.
    pitch_diameter : float
        The diameter of the circle through their centres, in the same unit.
    contact_angle : float, default=0.0
        In degrees: 0 for a radial bearing, 90 for a thrust bearing.

    Returns
    -------
    dict
        The orders "inner" (BPFI), "outer" (BPFO), "ball" and "cage" (FTF), as
        `~sklearn_faultdiag.EnvelopeFeatures` takes them. "ball" is twice the ball spin
        frequency, since a defect on a ball strikes both races in each of its turns.

    Examples
    --------
    >>> orders = defect_orders(9, ball_diameter=7.94, pitch_diameter=39.04)  # A 6205.
    >>> {name: round(order, 3) for name, order in orders.items()}
    {'inner': 5.415, 'outer': 3.585, 'ball': 4.713, 'cage': 0.398}
    """
    n_balls = check_integer("n_balls", n_balls, 1)
    pitch_diameter = check_real("pitch_diameter", pitch_diameter)
    ball_diameter = check_real("ball_diameter", ball_diameter, high=pitch_diameter)
    contact_angle = check_real("contact_angle", contact_angle, 0, 90, "[]")
    ratio = ball_diameter / pitch_diameter * math.cos(math.radians(contact_angle))
    return {
        "inner": n_balls * (1 + ratio) / 2,
        "outer": n_balls * (1 - ratio) / 2,
        "ball": pitch_diameter / ball_diameter * (1 - ratio**2),
        "cage": (1 - ratio) / 2,
    }


def check_orders(orders: Any) -> dict[str, float]:
    """Return ``fault_orders`` as a new dict of floats; None gives an empty one."""
    if orders is None:
        return {}
    if not (
        isinstance(orders, Mapping) and all(isinstance(key, str) for key in orders)
    ):
        raise ValueError(
            "fault_orders must map names to multiples of the shaft frequency, as "
            f"{{'inner': 5.415}} does; got {orders!r}."
        )
    return {
        str(name): check_real(f"fault_orders[{name!r}]", order)
        for name, order in orders.items()
    }
