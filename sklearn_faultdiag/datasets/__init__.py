"""Real bearing recordings, and simulated machines for use offline."""

from ._cwru import fetch_cwru
from ._drivetrain import make_gearbox, make_rotor
from ._life import make_run_to_failure
from ._machines import make_bearing, make_check_valve, make_pump

__all__ = [
    "fetch_cwru",
    "make_bearing",
    "make_check_valve",
    "make_gearbox",
    "make_pump",
    "make_rotor",
    "make_run_to_failure",
]
