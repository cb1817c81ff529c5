"""Pack a scene into the kernels' records, and step it."""

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.engines.linkage import layout
from bodybrain.engines.linkage.constraints import PLAY_RAD
from bodybrain.engines.linkage.step import step
from bodybrain.morphology.linkage import total
from bodybrain.morphology.linkage_scene import LinkageScene

# The steepest line that a constraint may use, relative to the robot's mass and to its inertia when
# stretched out. Steeper ones overshoot and cycle between passes; flatter ones need more passes.
CONTACT_SLOPE = 3.0
JOINT_SLOPE = 0.2

STEADY_WEIGHTS = 2.0
"""A contact that bears more than this many times the robot's weight is taking an impact."""


class LinkageSimulation(Simulation):
    def __init__(self, engine: Engine, passes: int, play_deg: float, scene: LinkageScene) -> None:
        parts, batch = scene.bodies.length_m.shape
        self._engine, self._passes, self._scene = engine, passes, scene
        self._play_rad = PLAY_RAD * play_deg / 2
        self._substeps = scene.substeps(engine)
        self._gravity_m_s2 = scene.gravity_m_s2(engine)
        self._parents = np.array([0, *scene.bodies.parents])
        self._models = aligned_zeros((batch // WIDTH, parts), layout.MODEL)
        self._impulses = aligned_zeros((batch // WIDTH, parts), layout.IMPULSES)
        self._robots = aligned_zeros((batch // WIDTH,), layout.ROBOT)
        self._parts = aligned_zeros((parts,), layout.PART)
        self._contacts = aligned_zeros((2 * parts,), layout.CONTACT)

    def reset(self, which: Flags) -> None:
        for name in layout.IMPULSES.names or ():
            np.copyto(self._impulses[name], 0, where=which.reshape(-1, 1, WIDTH))
        scene, bodies = self._scene, self._scene.bodies
        mass, inertia = bodies.mass_kg * scene.mass_factor, bodies.inertia_kg_m2 * scene.mass_factor
        (anchor_x, anchor_y), rest = bodies.anchor_m, bodies.rest_rad
        fields = {
            "half_length": bodies.length_m / 2,
            "half_thickness": bodies.thickness_m / 2,
            "mass": mass,
            "inertia": inertia,
            "anchor_x": anchor_x,
            "anchor_y": anchor_y,
            "lower": rest + bodies.lower_rad,
            "upper": rest + bodies.upper_rad,
        }
        for name, rows in fields.items():
            self._models[name][:, -len(rows) :] = rows.reshape(len(rows), -1, WIDTH).swapaxes(0, 1)
        whole = total(mass)
        fields = {
            "friction": scene.friction(self._engine) * scene.friction_factor,
            "contact_slope": CONTACT_SLOPE * whole,
            "joint_slope": JOINT_SLOPE * whole * total(bodies.length_m) ** 2 / 12,
            "steady_load": STEADY_WEIGHTS * self._gravity_m_s2 * whole,
            "play": np.full_like(whole, self._play_rad),
            "lands_late": scene.lands_late.astype(np.float32),
        }
        for name, values in fields.items():
            self._robots[name] = values.reshape(-1, WIDTH)

    def step(self, running: Flags) -> None:
        scene = self._scene
        step(
            self._models,
            self._impulses,
            self._parents,
            self._robots,
            scene.ground.heights_m,
            scene.ground.spacing_m,
            scene.state.rows,
            scene.motor_speed_rad_s,
            scene.motor_torque_n_m,
            running[None],
            self._parts,
            self._contacts,
            self._gravity_m_s2,
            scene.control_step_s / self._substeps,
            self._substeps,
            self._passes,
        )
