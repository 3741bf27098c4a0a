"""Positive definite systems, solved by Cholesky factorisation.

Pairwise models solve many small systems that are parts of one matrix. The compiled
routine reads them in place and holds no lock, so they can share threads; LAPACK through
SciPy would copy each, and take two to three times as long.
"""

import numpy as np
from scipy.linalg import lapack

from ..._core.jit import jit
from ..._core.simd import aligned_empty, element, full_wide, load_wide, store, width
from ..._core.validation import FloatArray, Indices, as_kernel_input

# Beyond this the factor leaves the cache, and LAPACK's blocking and threads win.
MAX_COMPILED_ROWS = 2100
EPSILON = float(np.finfo(np.float64).eps)


def solve_definite(
    matrix: FloatArray, ridge: FloatArray, sides: FloatArray
) -> FloatArray | None:
    """Solve (matrix + diag(ridge)) x = b for each row b of ``sides``.

    Returns the solutions as rows, or None if the system is singular or indefinite.
    """
    n = len(matrix)
    if n <= MAX_COMPILED_ROWS:
        solutions = np.array(sides, order="C")
        workspace = make_workspace(n, len(sides))
        solved = solve_part(
            as_kernel_input(matrix), np.arange(n), ridge, solutions, workspace
        )
        return solutions if solved else None
    system = matrix.copy()
    system.flat[:: n + 1] += ridge
    floor = n * EPSILON * system.diagonal()
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True, clean=False)
    if failed or not (factor.diagonal() ** 2 > floor).all():
        return None
    return lapack.dpotrs(factor, sides.T, lower=True)[0].T


def make_workspace(n_rows: int, n_sides: int) -> FloatArray:
    """Allocate what `solve_part` needs for systems up to this size."""
    return aligned_empty(((n_rows + 4) * (n_rows + n_sides + 20),))


@jit
def solve_part(
    matrix: FloatArray,
    rows: Indices,
    ridge: FloatArray,
    sides: FloatArray,
    workspace: FloatArray,
) -> bool:
    """Overwrite ``sides`` with solutions for the increasing ``rows`` of a system.

    ``ridge`` has an entry for each row of ``matrix``. Returns whether it succeeded.
    """
    n, lanes = len(rows), width(matrix)
    height = (n + 3) // 4 * 4
    n_panels = (height + len(sides) + lanes - 1) // lanes
    # The upper triangle, in panels one vector wide. The sides follow as further
    # columns, so factorising does the forward substitution too.
    upper = workspace[: n_panels * height * lanes].reshape((n_panels, height, lanes))
    for i in range(height):
        for panel in range(i // lanes, n_panels):
            j = panel * lanes
            if i < n and j + lanes <= n and rows[j + lanes - 1] - rows[j] == lanes - 1:
                store(upper, (panel, i, 0), load_wide(matrix, (rows[i], rows[j])))
                continue
            store(upper, (panel, i, 0), full_wide(upper, 0))
            for lane in range(min(lanes, n - j) if i < n else 0):
                upper[panel, i, lane] = element(matrix, (rows[i], rows[j + lane]))
        upper[i // lanes, i, i % lanes] += ridge[rows[i]] if i < n else 1.0
        for side in range(len(sides) if i < n else 0):
            j = height + side
            upper[j // lanes, i, j % lanes] = sides[side, i]
    if not _factorise(upper):
        return False

    solution, sums = np.empty(n_panels * lanes), np.empty(lanes)
    for side in range(len(sides)):
        solution[:] = 0
        j = height + side
        for i in range(n - 1, -1, -1):
            known = full_wide(upper, 0)
            for panel in range(n_panels - 1, i // lanes - 1, -1):
                known = known + load_wide(upper, (panel, i, 0)) * load_wide(
                    solution, panel * lanes
                )
            store(sums, 0, known)
            value = upper[j // lanes, i, j % lanes]
            for lane in range(lanes):
                value -= sums[lane]
            sides[side, i] = solution[i] = value / upper[i // lanes, i, i % lanes]
    return True


@jit
def _factorise(upper: FloatArray) -> bool:
    """Overwrite A with U, where U'U = A, four rows of a panel at a time."""
    height, lanes = upper.shape[1], width(upper)
    inverse_pivots = np.empty(height)
    floors = np.empty(height)
    for i in range(height):
        floors[i] = height * EPSILON * abs(upper[i // lanes, i, i % lanes])
    for panel in range(len(upper)):
        for i in range(0, min(height, (panel + 1) * lanes), 4):
            home, lane = i // lanes, i % lanes
            a0, a1 = (
                load_wide(upper, (panel, i, 0)),
                load_wide(upper, (panel, i + 1, 0)),
            )
            a2, a3 = (
                load_wide(upper, (panel, i + 2, 0)),
                load_wide(upper, (panel, i + 3, 0)),
            )
            for k in range(i):
                above = load_wide(upper, (panel, k, 0))
                a0 = a0 - above * element(upper, (home, k, lane))
                a1 = a1 - above * element(upper, (home, k, lane + 1))
                a2 = a2 - above * element(upper, (home, k, lane + 2))
                a3 = a3 - above * element(upper, (home, k, lane + 3))
            for row in range(i, i + 4):
                if panel == home:
                    store(upper, (panel, row, 0), a0)
                    pivot = upper[panel, row, row % lanes]
                    if not pivot > floors[row]:
                        return False
                    inverse_pivots[row] = 1 / np.sqrt(pivot)
                done = a0 * inverse_pivots[row]
                store(upper, (panel, row, 0), done)
                # The rows below move up; what enters from past the fourth is unused.
                a0 = a1 - done * element(upper, (home, row, (row + 1) % lanes))
                a1 = a2 - done * element(upper, (home, row, (row + 2) % lanes))
                a2 = a3 - done * element(upper, (home, row, (row + 3) % lanes))
    return True
