"""Solid voxels of elastic materials that swell and shrink, in the manner of VoxCAD."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from bodybrain.core.settings import Settings
from bodybrain.morphology.lattice import Lattice
from bodybrain.morphology.springs import Points, SpringNet, Springs
from bodybrain.morphology.voxels import Voxels

_STRAIN_LIMIT, _LIMIT_GAIN = 0.6, 0.1
"""A crushed lattice would otherwise turn inside out, and stay so."""
_MARGIN = 0.9
"""Of the stable step, for the stiffening that strain and contacts bring."""


class Material(Settings):
    """What a solid voxel is made of. Its Poisson's ratio is 0.25, as in any such lattice."""

    modulus_pa: float = Field(ge=1, le=1e13)
    """Young's modulus."""

    density_kg_m3: float = Field(1e6, ge=1e-3, le=1e12)
    """VoxCAD's robots are a thousand times as dense as water, which slows sound in them."""

    swell: float = Field(0.0, ge=-0.5, le=0.5)
    """The share by which a command of 1 lengthens each side. Zero is a passive material."""

    static_friction: float = Field(1.0, ge=0, le=100)
    """Coulomb coefficient against the floor, at rest."""

    dynamic_friction: float = Field(0.5, ge=0, le=100)
    """The same, while sliding."""

    def rate_per_s(self, side_m: float) -> float:
        """The speed of sound over the side of a voxel."""
        return math.sqrt(self.modulus_pa / self.density_kg_m3) / side_m


def kinds(materials: tuple[Material, ...]) -> list[int]:
    """0 for a soft material, 1 for a hard one, 2 for a muscle, and 3 for one in antiphase."""
    moduli = [material.modulus_pa for material in materials]
    middling = math.sqrt(min(moduli) * max(moduli)) * (1 + 1e-9)
    return [2 + (m.swell < 0) if m.swell else int(m.modulus_pa > middling) for m in materials]


def stable_step_s(materials: Sequence[Material], side_m: float, damping: float) -> float:
    """The longest safe step for any body of these materials.

    No lattice rings faster than its fastest voxel would alone, whose breathing has omega^2 = 8 r^2.
    The engine is stable while omega^2 dt (dt + tau) < 4, where tau is damping over stiffness.
    """
    rate = max(material.rate_per_s(side_m) for material in materials)
    return _MARGIN * (math.sqrt(damping**2 + 2) - damping) / (2 * rate)


def elastic_net(
    bodies: Voxels, materials: Sequence[Material], side_m: float, damping: float, drag: float
) -> SpringNet:
    """Code c is `materials[c - 1]`. The two damping ratios are of a voxel on its neighbour."""
    lattice = Lattice(bodies)
    table = [(*(value for _, value in kind), kind.rate_per_s(side_m)) for kind in materials]
    modulus, density, swell, static, dynamic, rate = np.array(table)[lattice.codes - 1].T
    share = density * side_m**3 / 8
    mass, owners = lattice.at_points(share), np.maximum(lattice.at_points(1.0), 1)
    points = Points(
        lattice.for_all(side_m * lattice.places),
        mass,
        np.zeros(mass.shape, bool),
        lattice.at_points(2 * drag * rate) / owners,
        lattice.at_points(static) / owners,
        lattice.at_points(dynamic) / owners,
    )

    # With 0.4 E L on every edge and face diagonal, a lattice is isotropic and has modulus E. Four
    # voxels share an edge, and two a face.
    own = modulus[:, None] * side_m * np.where(lattice.spans.sum(axis=1) == 1, 0.1, 0.2)
    stiffness, length = lattice.at_springs(own), side_m * lattice.lengths
    springs = Springs(
        lattice.ends,
        stiffness,
        lattice.at_springs(own * (damping / rate)[:, None]),
        length,
        _STRAIN_LIMIT * length,
        np.full_like(length, _LIMIT_GAIN),
    )
    drives = lattice.drives(own * swell[:, None], length / np.where(stiffness > 0, stiffness, 1))
    return SpringNet(points, springs, drives, lattice.cells())
