"""The materials and contacts of Evolution Gym (Bhatia et al., 2021), as a spring net.

Evolution Gym moves each rest length 0.6% of the way from the present length to its goal, and then
integrates a far stiffer spring. Averaged over its step, that is a spring and a damper in parallel.
"""

from dataclasses import dataclass

import numpy as np

from bodybrain.core.arrays import Floats, Indices
from bodybrain.morphology.lattice import Lattice
from bodybrain.morphology.springs import Points, Setting, SpringNet, Springs, SpringScene
from bodybrain.morphology.voxels import FIXED, Voxels

RIGID, SOFT, HORIZONTAL, VERTICAL = 1, 2, 3, 4
NAMES = ("rigid", "soft", "horizontal muscle", "vertical muscle")

VOXEL_M = 0.1
STEP_S = 1e-4
CONTROL_STEP_S = 30 * STEP_S
LEAST_ACTION, MOST_ACTION = 0.6, 1.6
"""An action is a muscle's goal, as a multiple of its length."""
MIDDLE_ACTION, ACTION_REACH = (MOST_ACTION + LEAST_ACTION) / 2, (MOST_ACTION - LEAST_ACTION) / 2

SETTING = Setting(
    cell_m=VOXEL_M,
    stable_step_s=STEP_S,
    gravity_m_s2=110.0,
    contact_n_m=2.1e6,
    contact_n_s_m=140.0,
    contact_preload_m=0.005,
    sliding_n_s_m=1200.0,
    carry=0.5,  # as a Runge-Kutta step does, under a contact force that it holds
)

# Along an edge and across a diagonal, by code, in N/m.
_STIFFNESS = 3e8 / np.array([[np.inf, np.inf], [3.5, 7], [6, 24], [5, 10], [5, 10], [3.5, 7]])
_CONVERGENCE = 0.006
_STRAIN_LIMIT, _LIMIT_GAIN = 0.25, 0.4
_RIGID_STRAIN_LIMIT = 0.03
_DRAG_PER_S = 0.1
_FLOOR_FRICTION = 2.0


@dataclass(frozen=True)
class EvoGymScene(SpringScene):
    objects: tuple[Voxels, ...]
    """What each piece of the net was built from. The first is the batch of robots."""


def evogym_net(bodies: Voxels, at: tuple[int, int] = (0, 0)) -> SpringNet:
    """`at` is the grid's lower left corner, in voxels. A command is an action minus one."""
    lattice = Lattice(bodies)
    codes, diagonal = lattice.codes[:, None], lattice.spans.all(axis=1)
    own = _STIFFNESS[codes, diagonal.astype(int)]
    yielding = lattice.last_at_springs(own, (codes != RIGID) & (codes != FIXED))
    stiffness = np.where(yielding > 0, yielding, lattice.last_at_springs(own, codes > 0))

    present = lattice.at_points(1.0) > 0
    pinned = lattice.at_points(lattice.codes == FIXED) > 0
    stiffness[pinned[:, lattice.ends].all(axis=2)] = 0
    mass, length = present.astype(np.float32), VOXEL_M * lattice.lengths
    friction = _FLOOR_FRICTION * mass
    points = Points(
        lattice.for_all(_start_m(lattice.places, at, bodies.grid[0])),
        mass,
        pinned,
        _DRAG_PER_S * mass,
        friction,
        friction,
    )

    # Each rigid voxel in turn takes away half of what is left of an edge's excess.
    rigid = lattice.at_springs((codes == RIGID) & ~diagonal)
    springs = Springs(
        lattice.ends,
        _CONVERGENCE * stiffness,
        STEP_S / 2 * stiffness,
        length,
        np.where(rigid > 0, _RIGID_STRAIN_LIMIT * length, _STRAIN_LIMIT * length),
        np.where(rigid > 0, (1 - 0.5**rigid) / 2, np.float32(_LIMIT_GAIN)),
    )
    driven = (codes == np.where(lattice.spans[:, 0], HORIZONTAL, VERTICAL)) & ~diagonal
    drives = lattice.drives(driven, length / np.maximum(lattice.at_springs(driven), 1))
    return SpringNet(points, springs, drives, lattice.cells())


def _start_m(places: Indices, at: tuple[int, int], rows: int) -> Floats:
    """Where Evolution Gym puts the points, with its rounding errors enlarged to single precision.

    Objects start flush, so those errors decide which corners are inside at first, and which way a
    box is knocked. Without them, rewards on Carrier-v0 rank far less like the original's.
    """
    x, y = places.T
    top = at[1] * VOXEL_M + rows * VOXEL_M
    theirs = np.stack([at[0] * VOXEL_M + x * VOXEL_M, top - (rows - y) * VOXEL_M], axis=1)
    exact = (places + np.array(at)) / round(1 / VOXEL_M)
    size = np.maximum(exact, VOXEL_M)
    last_bits = np.rint((theirs - exact) / np.spacing(size)).clip(-4, 4).astype(np.float32)
    return np.asarray(exact.astype(np.float32) + last_bits * np.spacing(size.astype(np.float32)))


def point_order(corners: Indices) -> Indices:
    """The points of (cells, 4) as Evolution Gym numbers them: by cell, from the top left corner."""
    met = corners[corners[:, 0] >= 0][:, [2, 3, 0, 1]].ravel()
    return np.asarray(met[np.sort(np.unique(met, return_index=True)[1])])
