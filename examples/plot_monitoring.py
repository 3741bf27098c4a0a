"""
Watching a bearing until it fails
=================================

``HealthMonitor`` needs no faults to learn from, only snapshots of the healthy machine.
This bearing is simulated, with knocks and stops that must raise no alarm.
"""

import matplotlib.pyplot as plt

from sklearn_faultdiag import HealthMonitor
from sklearn_faultdiag.datasets import make_run_to_failure
from sklearn_faultdiag.plot import TrendDisplay

life = make_run_to_failure(knocks=0.05, stops=0.03)
monitor = HealthMonitor(life.fs).fit(life.data[:50])
trend = monitor.track(life.data[50:])

hours = life.times[50:] / 3600
TrendDisplay.from_trend(trend, times=hours).ax_.set_xlabel("Hours")
plt.show()

# %%
# Each alarm says what has moved, in decibels, and in which band, in hertz.

print(f"The defect appears after {life.times[life.damage > 0][0] / 3600:.1f} hours.")
for state in "alert", "danger":
    first = trend.state.tolist().index(state)
    print(f"{state} after {hours[first]:.1f} hours: {trend.changes[first][0]}")
