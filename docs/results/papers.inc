``python -m benchmarks.papers`` repeats the comparisons of Li et al. (Sensors 2021, 21,
2599: MEEMD, AR energy, wavelet KELM) and of Coatings 2022, 12, 1320 (45 features, KPLS,
KELM) on the CWRU bearings. It takes about six minutes, and needs ``mrmr-selection`` and
``skfeature-chappers``. Accuracies are in percent. Nothing is tuned for a table, so each
compares defaults and not the best that a method can do.

*paper* is the second paper's experiment: ten classes at no load, the fan-end sensor,
windows of 2,000 samples, and the mean of ten shuffled 60/40 splits. **It tests on the
recordings it trains on**, so it cannot show that a method knows a fault. One test window
is worth 0.44 points of a split. *load* trains at one load and tests at two others, still
on the same bearings.

The published figures are not strictly comparable. The first paper's come from a pump
whose data is not public. The second gives no formulas for its features, and counts 60
healthy windows; resampled to the faults' rate, that recording gives 30.

The two pipelines
~~~~~~~~~~~~~~~~~

Each is ``make_pipeline`` of three estimators with no arguments, on *paper*. MEEMD's noise
is then unseeded, so its figure moves a little from run to run. The time is that of one
split, from raw windows.

.. csv-table::
   :file: ../measured/papers_pipelines.csv
   :header-rows: 1

Both lose once conditions change, and give no sign of it. In noise they are useless, and at
another speed of the HIT rig they get about half the windows wrong. **VMD and entropies do
not mend that**: the last three rows are their usual forms, with the entropies standardised
and the scales refined composite. Use
:func:`~sklearn_faultdiag.pipelines.make_diagnoser` for real work.

.. csv-table::
   :file: ../measured/papers_conditions.csv
   :header-rows: 1

Feature domains
~~~~~~~~~~~~~~~

Standardised features go to the wavelet KELM; the paper's KELM is Gaussian. Its ranking
holds on *paper*, but not its collapse of the time domain. At another load the time domain
alone does as well as all 45 features, with KPLS or without.

.. csv-table::
   :file: ../measured/papers_domains.csv
   :header-rows: 1

Reducers
~~~~~~~~

Each reduces the 45 standardised features, learning from the training rows only, for the
same classifier. Kernel PCA is Gaussian and LLE has 30 neighbours. mRMR is the variant of
F statistic over correlation, and the Laplacian score uses five cosine neighbours. The
paper gives its curves only as pictures; in its text KPLS passes 95% at eight dimensions,
on a check valve.

KPLS beats the unsupervised reducers on *paper* from four dimensions on, but **plain linear
PLS does as well or better** nearly throughout. At another load no reducer leads at every
size.

.. csv-table::
   :file: ../measured/papers_reducers.csv
   :header-rows: 1

Classifiers
~~~~~~~~~~~

Features are standardised, and the times are for one split of *paper*, scaler included.
The network is scikit-learn's ``MLPClassifier``, stopped at its default 200 epochs.

Both papers rank their KELM first. Here **the wavelet kernel is no more accurate than the
Gaussian or than SVC**, and the plain ELM is at least as accurate as any of them. Only the
network is clearly slower.

.. csv-table::
   :file: ../measured/papers_classifiers.csv
   :header-rows: 1

Decompositions and AR bands
~~~~~~~~~~~~~~~~~~~~~~~~~~~

The AR energies of each mode go, unscaled, to the wavelet KELM. EEMD has as many noisy
copies as MEEMD. "None" models the raw window.

The first paper's own choices, one energy per mode and dropping the abnormal modes, each
cost accuracy, which is why neither is the default. With bands, **no decomposition beats
the raw window**, and at another load MEEMD and VMD are behind plain EMD. Decomposing helps
only where each mode gives a single energy. There VMD is the best, at about EMD's cost.

.. csv-table::
   :file: ../measured/papers_decompositions.csv
   :header-rows: 1

Entropies in place of AR energies
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

Standardised entropies go to the wavelet KELM. **Any one entropy of each mode does worse than
one energy of each mode** in the table above. All four together do somewhat better than that,
but stay below 32 AR bands, by 7 points or more at another load. Scales of the raw window do
as well as modes or better.

.. csv-table::
   :file: ../measured/papers_entropies.csv
   :header-rows: 1
