"""Linkages, limb trees and wheeled robots, as kits of parts."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np
from manifold3d import Manifold

from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError
from bodybrain.core.rotations import AXES, IDENTITY, about
from bodybrain.fabrication.settings import Print
from bodybrain.fabrication.solids import ROUND, TOLERANCE_MM, Job, Part, Solid, union
from bodybrain.morphology import blocks, limbs
from bodybrain.morphology.blocks import Block, pose_of
from bodybrain.morphology.kit import GAP_M, HORN_M, MM, PIN_M, PLATE_M, Kit, Piece, make_kit
from bodybrain.morphology.limbs import BOX, CYLINDER, SPHERE, LimbTree
from bodybrain.morphology.wheeled import Wheeled

SWEEP_RAD = np.radians(5)
"""Between two angles at which a joint is tried."""


def fitted_kit(tree: LimbTree, settings: Print) -> tuple[Kit, float]:
    """The kit, and its scale."""
    scale = settings.scale or min(
        1.0, min(settings.room_mm) * MM / (2 * tree.shapes["half_m"].max())
    )
    for _ in range(40):
        kit = make_kit(tree, scale, settings.servo, settings.clearance_mm * MM)
        # Each must be able to lie flat.
        sides = np.sort([_sides_mm(piece) for piece in kit.pieces], axis=1)
        if settings.scale or (sides <= [settings.room_mm[2], *sorted(settings.room_mm[:2])]).all():
            break
        scale *= 0.95
    return kit, scale


def wheeled_kit(bodies: Wheeled, settings: Print) -> tuple[Kit, float]:
    """A spine holds the two servos, and a round deck stands on it, above the wheels."""
    radius, axle, wheel = (
        float(a[0]) for a in (bodies.radius_m, bodies.axle_m, bodies.wheel_radius_m)
    )
    scale = settings.scale or min(
        1.0, (min(settings.room_mm[:2]) - 1) * MM / 2 / max(radius, wheel)
    )
    servo, radius = settings.servo, max(scale * radius, 0.02)
    wheel = max(scale * wheel, servo.horn_mm[0] * MM + 0.004)  # it must cover its horn
    half = max(scale * axle / 2 - servo.case_mm[2] * MM + HORN_M - PLATE_M / 2, PLATE_M / 2)
    rows = [(-1, (0, 0, 0)), (0, (0, half, 0)), (0, (0, -half, 0))]
    table = np.array([(*row, IDENTITY, 1, (0, 0, 0), np.eye(3), 1) for row in rows], limbs.LIMB)
    hinges = np.array([(n, AXES[1], -np.inf, np.inf, 1, 1, 0) for n in (1, 2)], limbs.HINGE)
    tyre = CYLINDER, (wheel, wheel, PLATE_M / 2), (0, 0, 0), about(AXES[0], np.pi / 2)
    spine = 0, BOX, (0.012, half, 0.006), (0, 0, 0), IDENTITY
    shapes = np.array([spine, (1, *tyre), (2, *tyre)], limbs.SHAPE)
    tree = LimbTree(
        ("chassis", "left wheel", "right wheel"), ("left", "right"), table, hinges, shapes
    )
    kit, level = make_kit(tree, 1.0, servo, settings.clearance_mm * MM), wheel + 2 * GAP_M
    chassis, top = kit.pieces[0], level + PLATE_M / 2
    chassis.fittings += [
        blocks.rod(np.eye(4), radius, (level, top)),
        blocks.slab(np.eye(4), (-0.008, 0.008), PLATE_M - MM, (0, level + MM)),
    ]
    for x in (radius - 0.005, 0.005 - radius):  # skids, just clear of the floor
        chassis.fittings.append(blocks.rod(pose_of([x, 0, 0]), 0.0025, (GAP_M - wheel, level + MM)))
    for sensor, aims in zip(bodies.design.sensors, bodies.aims, strict=True):
        for bearing in (
            aims[0, :, 0].tolist() if sensor.kind in ("infrared", "light", "sonar", "eye") else ()
        ):
            mark = pose_of([0.7 * radius * np.cos(bearing), 0.7 * radius * np.sin(bearing), 0])
            chassis.cuts.append(blocks.rod(mark, MM, (top - MM, top + MM)))
    return kit, scale


def kit_job(kit: Kit, settings: Print, notes: Sequence[str]) -> Job:
    """Raises `UserError` if two pieces that a joint holds would meet as it turns."""
    pieces, printed = kit.pieces, [printed_solid(piece) for piece in kit.pieces]
    servos = [_solid(piece.servos) for piece in pieces]
    whole, places = [a + b for a, b in zip(printed, servos, strict=True)], assembled(kit)
    for piece, solid in zip(pieces[1:], whole[1:], strict=True):
        _check_sweep(piece, solid, pieces[piece.parent], whole[piece.parent], settings)
    parts = [Part(piece.name, [solid]) for piece, solid in zip(pieces, printed, strict=True)]
    assembly = [part.moved(place) for part, place in zip(parts, places, strict=True)]
    assembly += [
        Part("servo", [s]).moved(at)
        for s, at in zip(servos, places, strict=True)
        if not s.is_empty()
    ]
    placed = [solid.transform(place[:3]) for solid, place in zip(whole, places, strict=True)]
    clashes = [
        f"'{pieces[a].name}' and '{pieces[b].name}'"
        for a, b in combinations(range(len(pieces)), 2)
        if pieces[b].parent != a and (placed[a] ^ placed[b]).volume() > 1
    ]
    if clashes:
        notes = [*notes, f"At rest, these are in each other's way: {'; '.join(clashes)}."]
    parts += [part for piece in pieces if piece.pin_m for part in _pin(piece, settings)]
    return Job(parts, "print.scale", True, assembly, notes)


def assembled(kit: Kit) -> list[Doubles]:
    """Each piece's pose, in millimetres, with each joint in the middle of its range."""
    places: list[Doubles] = []
    for piece in kit.pieces:
        middle = np.mean(np.nan_to_num(piece.hinge[2:4])) if places else 0
        places.append(places[piece.parent] @ _turned(piece, middle) if places else _mm(piece.pose))
    return places


def printed_solid(piece: Piece) -> Solid:
    return (_solid([*piece.body, *piece.fittings]) - _solid(piece.cuts)).simplify(TOLERANCE_MM)


def servo_notes(
    kit: Kit, tree: LimbTree, scale: float, speeds: Mapping[str, float], settings: Print
) -> list[str]:
    """A gait keeps its form if time shrinks with the root of the scale, and force with weight."""
    built, servo = kit.as_built(settings.density_kg_m3), kit.servo
    powered = tree.hinges["torque_n_m"] > 0
    if not powered.any():
        return []
    weight = built.limbs["mass_kg"].sum() / tree.limbs["mass_kg"].sum()
    driven = [name for name, on in zip(tree.hinge_names, powered, strict=True) if on]
    speed = (
        max((speeds.get(name, 0) for name in driven), default=0)
        or tree.hinges["speed_rad_s"][powered].max()
    )
    spans = np.degrees(tree.hinges["upper_rad"] - tree.hinges["lower_rad"])[powered]
    needs = (
        ("torque", tree.hinges["torque_n_m"].max() * weight * scale, servo.torque_n_m, "N m"),
        ("speed", speed / scale**0.5, servo.speed_rad_s, "rad/s"),
        ("range", spans.max(), servo.range_deg, "degrees"),
    )
    return [verdict(*need) for need in needs if np.isfinite(need[1])]


def verdict(what: str, needed: float, offered: float, unit: str) -> str:
    enough = "enough" if needed <= 1.001 * offered else "NOT enough"
    return (
        f"The servo's {what} is {enough}: it has {offered:.3g} {unit}, and the gait takes up to "
        f"{needed:.3g}."
    )


def _check_sweep(piece: Piece, solid: Solid, parent: Piece, holder: Solid, settings: Print) -> None:
    lower, upper = np.clip(piece.hinge[2:4], -np.pi, np.pi)
    for angle in np.linspace(lower, upper, 2 + int((upper - lower) / SWEEP_RAD)):
        gap = holder.min_gap(solid.transform(_turned(piece, angle)[:3]), settings.clearance_mm)
        if gap < min(settings.clearance_mm, GAP_M / MM) - 0.01:
            raise UserError(
                f"The part '{piece.name}' would hit '{parent.name}' at {np.degrees(angle):.0f} "
                "degrees. Raise print.scale and print.bed_mm, or choose a smaller "
                "print.servo.case_mm."
            )


def _pin(piece: Piece, settings: Print) -> list[Part]:
    """A pin with a head, and a ring to press onto its other end."""
    radius, head = PIN_M / MM, Manifold.cylinder(3, 2 * PIN_M / MM, -1, ROUND)
    shaft = Manifold.cylinder(piece.pin_m / MM + 6, radius, -1, ROUND)
    return [
        Part(f"pin of {piece.hinge_name}", [head + shaft]),
        Part(f"ring of {piece.hinge_name}", [head - shaft]),
    ]


def _turned(piece: Piece, angle: float) -> Doubles:
    return _mm(piece.pose @ pose_of([0, 0, 0], about(tuple(piece.hinge[1]), float(angle))))


def _mm(pose: Doubles) -> Doubles:
    pose = pose.copy()
    pose[:3, 3] /= MM
    return pose


def _sides_mm(piece: Piece) -> list[float]:
    return [
        (blocks.reach_m(piece.solid, a) + blocks.reach_m(piece.solid, -a)) / MM for a in np.eye(3)
    ]


def _solid(some: Iterable[Block]) -> Solid:
    solids = []
    for kind, half, pose in some:
        x, _, z = half = half / MM
        if kind == SPHERE:
            solid = Manifold.sphere(x, 2 * ROUND)
        else:
            round_ = Manifold.cylinder(2 * z, x, -1, ROUND * (1 + 2 * (x > 10)), True)
            solid = Manifold.cube(2 * half, True) if kind == BOX else round_
        solids.append(solid.transform(_mm(pose)[:3]))
    return union(solids)
