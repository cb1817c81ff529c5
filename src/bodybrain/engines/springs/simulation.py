"""Pack a scene into the kernels' records, and step it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.engines.springs import layout
from bodybrain.engines.springs.balls import ball_tables
from bodybrain.engines.springs.corner_tables import corner_tables
from bodybrain.engines.springs.step import NoContacts, step
from bodybrain.morphology.springs import FACE_CORNERS, SpringNet, SpringScene

SKIN = {2: 0.12, 3: 0.3}
"""Of a cell. A thicker skin means fewer searches for contacts, and more pairs to watch."""


class SpringSimulation(Simulation):
    def __init__(self, engine: Engine, scene: SpringScene) -> None:
        net, setting = scene.net, scene.setting
        self._engine, self._scene, self._substeps = engine, scene, scene.substeps(engine)
        self._model = _pack(net, setting.water_kg_m3)
        tables = corner_tables if net.dimensions == 2 else ball_tables
        self._contacts = tables(net) if setting.contact_n_m else NoContacts()
        self._constants = layout.Constants(
            *np.float32(
                [  # type: ignore[arg-type, misc]
                    scene.control_step_s / self._substeps,
                    scene.gravity_m_s2(engine),
                    0 if setting.floor else -1e20,
                    SKIN[net.dimensions] * setting.cell_m,
                    setting.cell_m,
                    setting.contact_n_m,
                    setting.contact_n_s_m,
                    setting.contact_preload_m,
                    setting.carry,
                ]
            )
        )
        self._scratch = aligned_zeros((scene.commands.shape[1] + 1, WIDTH))
        self._packed = 0
        self._survey(np.arange(len(self._model.columns)))

    def reset(self, which: Flags) -> None:
        scene, model, points = self._scene, self._model, self._scene.net.points
        block, lane = np.nonzero(which[model.columns])
        column = model.columns[block, lane]
        friction = scene.friction(self._engine)[column, None]
        mass = np.where(points.pinned[column], 0, points.mass_kg[column])
        mass *= scene.mass_factor[column, None]
        fields: dict[str, Floats | int] = {
            "position": scene.position_m[column],
            **dict.fromkeys(("velocity", "lagged", "moved"), scene.velocity_m_s[column]),
            **dict.fromkeys(("force", "shift"), 0),
            "inverse_mass": np.divide(1, mass, out=np.zeros_like(mass), where=mass > 0),
            "drag": points.drag_per_s[column],
            "grip": points.static_friction[column] * friction,
            "slip": points.dynamic_friction[column] * friction,
        }
        for name, values in fields.items():
            model.points[name][block, ..., lane] = values
        model.gauges[block, layout.TRAVEL, lane] = np.inf
        model.gauges[block, layout.SLIDING, lane] = scene.setting.sliding_n_s_m * friction[:, 0]
        self._packed = len(which) + WIDTH

    def step(self, running: Flags) -> None:
        if np.count_nonzero(running) <= self._packed - WIDTH:
            self._repack(running)
        scene = self._scene
        step(
            self._model,
            self._contacts,
            self._constants,
            self._substeps,
            running,
            scene.commands,
            self._scratch,
            scene.position_m,
            scene.velocity_m_s,
            scene.penetration_m,
        )

    def _repack(self, running: Flags) -> None:
        """Move the episodes that still run into the first blocks, so that the rest are skipped."""
        model, count = self._model, int(np.count_nonzero(running))
        self._packed = count + -count % WIDTH
        alive = running[model.columns.ravel()]
        stragglers = self._packed + np.flatnonzero(alive[self._packed :])
        holes = np.flatnonzero(~alive)[: len(stragglers)]
        block, lane = np.divmod(np.concatenate([holes, stragglers]), WIDTH)
        for array in model[: model._fields.index("columns") + 1]:
            rows = array.view(np.float32) if array.dtype.names else array
            rows = rows.reshape(len(rows), rows[0].size // WIDTH, WIDTH)
            rows[block, :, lane] = np.roll(rows[block, :, lane], len(holes), axis=0)
        self._survey(np.unique(block))

    def _survey(self, blocks: Indices) -> None:
        """List each block's points and springs. To leave out what no lane has changes no bit."""
        model, net = self._model, self._scene.net
        springs, mass_kg = net.springs, net.points.mass_kg
        for block in blocks:
            columns = model.columns[block]
            present = springs.stiffness_n_m[columns] > 0
            live = np.flatnonzero(present.any(axis=0))
            model.live[block, : len(live)] = live
            movers = model.movers[mass_kg[columns].any(axis=0)[model.movers]]
            stops = np.searchsorted(springs.ends[live, 0], movers, "right")
            model.sweeps[block, 0] = len(movers)
            model.sweeps[block, 1 : 1 + len(movers)] = np.stack([movers, stops], axis=1)
            length, slack = springs.length_m[columns], springs.slack_m[columns] * 0.999
            model.safe[block, :, 0] = np.where(present, length - slack, 0).max(axis=0)
            model.safe[block, :, 1] = np.where(present, length + slack, np.inf).min(axis=0)


def _pack(net: SpringNet, water_kg_m3: float) -> layout.Model:
    blocks, springs, drives = len(net) // WIDTH, net.springs, net.drives
    count = len(springs.ends)
    # A block costs what all its bodies have between them, so put those of like shape together.
    parts = np.hstack([net.points.mass_kg > 0, springs.stiffness_n_m > 0])
    shapes = [row.tobytes() for row in np.packbits(parts, axis=1)]
    columns = np.array(sorted(range(len(net)), key=shapes.__getitem__), np.uint32)

    def in_lanes(values: NDArray[Any]) -> NDArray[Any]:
        return values[columns].reshape(blocks, WIDTH, values.shape[1]).swapaxes(1, 2)

    def records(dtype: np.dtype[np.void], *fields: Floats) -> layout.Records:
        table = aligned_zeros((blocks, count), dtype)
        for name, values in zip(dtype.names or (), fields, strict=True):
            table[name] = in_lanes(values)
        return table

    def rows(values: NDArray[Any]) -> Floats:
        table = aligned_zeros((blocks, values.shape[1], WIDTH))
        table[:] = in_lanes(values)
        return table

    faces, wet = np.zeros((0, 4), np.intp), np.zeros((len(net), 0))
    if water_kg_m3:
        faces, wet = _faces(net)
    held = springs.ends[(springs.stiffness_n_m > 0).any(axis=0)]
    movers = np.union1d(np.flatnonzero(~net.points.pinned.all(axis=0)), held)
    gain = springs.limit_gain * (springs.stiffness_n_m > 0)
    return layout.Model(
        aligned_zeros((blocks, net.points.mass_kg.shape[1]), layout.point_dtype(net.dimensions)),
        records(layout.SPRING, springs.stiffness_n_m, springs.damping_n_s_m, springs.length_m),
        records(layout.LIMIT, springs.length_m, springs.slack_m, gain),
        rows(drives.stroke_m),
        rows(water_kg_m3 * wet),
        aligned_zeros((blocks, 3, WIDTH)),
        columns.reshape(blocks, WIDTH),
        np.zeros((blocks, count), np.uint32),
        np.zeros((blocks, 1 + len(movers), 2), np.uint32),
        np.zeros((blocks, count, 2), np.float32),
        springs.ends.astype(np.uint32),
        np.stack([drives.springs, drives.motors], axis=1).astype(np.uint32),
        np.ascontiguousarray(faces, np.uint32),
        movers.astype(np.uint32),
    )


def _faces(net: SpringNet) -> tuple[Indices, NDArray[Any]]:
    """Every face that any body exposes, and (batch, faces) for which of them do."""
    body, cell, side = np.nonzero(net.cells.exposed)
    order = FACE_CORNERS[net.dimensions].repeat(2 if net.dimensions == 2 else 1, axis=1)
    corners = net.cells.corners[body[:, None], cell[:, None], order[side]]
    ranked = np.lexsort(corners.T[::-1])
    new = np.diff(corners[ranked], axis=0, prepend=-1).any(axis=1)
    wet = np.zeros((len(net), np.count_nonzero(new)))
    wet[body[ranked], new.cumsum() - 1] = 1
    return corners[ranked][new], wet
