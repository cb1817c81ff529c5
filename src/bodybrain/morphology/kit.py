"""A tree of limbs as pieces to print, joined by servos and pins.

A hinge's servo stands in a housing on the parent, and its horn lies in a pad on the child. The
child is moved out along the hinge's axis until a plane parts it from its parent, so those two
cannot meet at any angle. A planar body keeps its geometry, in layers. A limb with several hinges
gets a small bracket between each two, and limbs that are welded together are one piece.
"""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError
from bodybrain.morphology import blocks, limbs
from bodybrain.morphology.blocks import Block, frame, pose_of, reach_m, rod, slab
from bodybrain.morphology.limbs import BOX, FRICTION, LimbTree
from bodybrain.morphology.servo import Servo

MM = 0.001
PLATE_M, BRACKET_M, STRUT_M = 6 * MM, 12 * MM, 8 * MM
"""The least thickness of a limb, the side of a bracket, and that of a strut."""
WALL_M, GAP_M, HORN_M, PIN_M = 2 * MM, 1 * MM, 2 * MM, 2.5 * MM
"""Round a pocket, between two layers, the depth of a horn in its pad, and a pin's radius."""
PAD_M = 5 * MM
"""The thickness of the pad that takes a horn."""


@dataclass
class Piece:
    """Its blocks are in its own frame, whose origin is on the axis of the hinge that holds it."""

    name: str
    parent: int
    pose: Doubles
    """In its parent's frame, with its hinge at zero."""
    hinge: Any
    """A row of `limbs.HINGE`, or None for the root."""
    hinge_name: str
    body: list[Block]
    fittings: list[Block] = field(default_factory=list)
    cuts: list[Block] = field(default_factory=list)
    servos: list[Block] = field(default_factory=list)
    """Those that it houses. They are not printed."""
    seat: Doubles = field(default_factory=lambda: np.eye(4))
    """In its parent's frame: where its servo stands, with z along the shaft."""
    pin_m: float = 0.0
    """The length of its pin, if it has no servo."""

    @property
    def solid(self) -> list[Block]:
        return [*self.body, *self.fittings, *self.servos]

    def join(self, point: Doubles) -> None:
        """Add a strut from the nearest part of the body, if the point is outside it."""
        cores = (block.core(point, WALL_M) for block in self.body)
        way = min((point - core for core in cores), key=np.linalg.norm)
        if (length := float(np.linalg.norm(way))) > 2 * WALL_M:
            along = frame(point - way, way / length, np.zeros(3))
            self.fittings.append(slab(along, (-STRUT_M / 2, STRUT_M / 2), STRUT_M, (0, length)))


@dataclass(frozen=True)
class Kit:
    pieces: list[Piece]
    servo: Servo

    def as_built(self, density_kg_m3: float) -> LimbTree:
        """The robot that these pieces and their servos make, to simulate."""
        rows, hinges, servo = [], [], self.servo
        for number, piece in enumerate(self.pieces):
            weighed = [(density_kg_m3 * b.volume_m3, b) for b in (*piece.body, *piece.fittings)]
            # A servo takes the place of its pocket.
            pocket_kg = density_kg_m3 * np.prod([*servo.case_mm[:2], servo.tabs_mm[1]]) * MM**3
            mass, centre, inertia = blocks.inertial(
                weighed + [(servo.mass_g * MM, b) for b in piece.servos]
            )
            share = 1 - pocket_kg * len(piece.servos) / mass
            place = piece.parent, piece.pose[:3, 3], blocks.quaternion(piece.pose)
            rows.append((*place, share * mass, centre, share * inertia, FRICTION))
            if number:
                _, axis, lower, upper, *_ = piece.hinge
                torque = servo.torque_n_m * (not piece.pin_m)
                hinges.append((number, axis, lower, upper, torque, servo.speed_rad_s, 0))
        names = tuple(p.name for p in self.pieces), tuple(p.hinge_name for p in self.pieces[1:])
        shapes = blocks.shape_table([piece.solid for piece in self.pieces])
        tables = np.array(rows, limbs.LIMB), np.array(hinges, limbs.HINGE), shapes
        return LimbTree(*names, *tables, self_collision=True)


def make_kit(tree: LimbTree, scale: float, servo: Servo, clearance_m: float) -> Kit:
    """Raises `UserError` if a piece has no room for its servos."""
    pieces = _pieces(tree, scale)
    for number, piece in enumerate(pieces):
        children = [child for child in pieces if child.parent == number]
        _seat_all(piece, children, pieces[piece.parent] if number else None, servo, clearance_m)
    for piece in pieces[1:]:
        _mount(piece, pieces[piece.parent], servo, clearance_m)
    return Kit(pieces, servo)


def _pieces(tree: LimbTree, scale: float) -> list[Piece]:
    pieces: list[Piece] = []
    homes: list[tuple[int, Doubles]] = []  # each limb's piece, and its pose there
    for limb, (parent, offset, rotation, *_) in enumerate(tree.limbs.tolist()):
        number, pose = homes[parent] if limb else (-1, np.eye(4))
        pose = pose @ pose_of(scale * offset, rotation)
        hinges = np.flatnonzero(tree.hinges["limb"] == limb).tolist()
        if not limb:
            pieces.append(Piece(tree.names[0], -1, pose, None, "", []))
            number, pose = 0, np.eye(4)
        for hinge in hinges:
            name, last = tree.hinge_names[hinge], hinge == hinges[-1]
            cube = [] if last else [Block(BOX, np.full(3, BRACKET_M / 2), np.eye(4))]
            label = tree.names[limb] if last else f"bracket after {name}"
            pieces.append(Piece(label, number, pose, tree.hinges[hinge].tolist(), name, cube))
            number, pose = len(pieces) - 1, np.eye(4)
        homes.append((number, pose))
        for _, kind, half, at, turn in tree.shapes[tree.shapes["limb"] == limb].tolist():
            half = np.maximum(scale * half, PLATE_M / 2)
            half[1] = PLATE_M / 2 if tree.planar else half[1]
            block, piece = Block(kind, half, pose @ pose_of(scale * at, turn)), pieces[number]
            if piece.body:
                piece.join(block.core(pose[:3, 3], WALL_M))
            piece.body.append(block)
    for piece in pieces:
        piece.body = piece.body or [Block(BOX, np.full(3, BRACKET_M / 2), np.eye(4))]
    return pieces


def _seat_all(
    piece: Piece, children: list[Piece], parent: Piece | None, servo: Servo, clearance_m: float
) -> None:
    """Find a side and a direction for each child's servo, where it is in nothing's way."""
    taken, mounted = list[Block](), np.zeros(3)
    if parent:
        mounted = -piece.seat[:3, 2] @ piece.pose[:3, :3]
        out = frame(np.zeros(3), mounted, np.zeros(3))
        taken.append(rod(out, _post_m(servo), (reach_m(piece.body, mounted) + GAP_M, 1)))
    for child in children:
        origin, axis = child.pose[:3, 3], child.pose[:3, :3] @ child.hinge[1]
        heights = {
            side: reach_m(piece.body, side * axis) - side * axis @ origin for side in (1, -1)
        }
        # Where the two sides are alike, go on away from the parent, or take them in turn.
        sides = sorted(heights, key=lambda side: heights[side] + 1e-4 * side * axis @ mounted)
        for side, turn in product(sides, (0, 4, 2, -2, 1, -1, 3, -3)):
            towards = piece.body[0].pose[:3, 3] - origin
            child.seat = frame(
                origin + side * axis * heights[side], side * axis, towards, turn * np.pi / 4
            )
            if not blocks.overlap(room := _room(child, servo), taken):
                break
        else:
            raise UserError(
                f"The part '{piece.name}' has no room for the joint '{child.hinge_name}'. Raise "
                "print.scale and print.bed_mm, or choose a smaller print.servo.case_mm."
            )
        taken += room
        mounted = mounted + (0 if parent else side * axis)
        _house(piece, child, servo, clearance_m)


def _post_m(servo: Servo) -> float:
    return servo.horn_mm[1] * MM / 2 + WALL_M - MM / 10


def _swing_m(servo: Servo) -> float:
    return servo.horn_mm[0] * MM + WALL_M + GAP_M


def _span_m(servo: Servo) -> tuple[float, float, float]:
    """The middle of the case along its seat's x, and half the housing's length and its width."""
    length, width, _ = np.multiply(servo.case_mm, MM).tolist()
    half = max(length / 2, servo.tabs_mm[0] * MM / 2 + MM) + WALL_M
    return (length - width) / 2, half, width + 2 * WALL_M + GAP_M


def _room(child: Piece, servo: Servo) -> list[Block]:
    """What a joint needs to itself, above the body."""
    if not child.hinge[4]:
        return [rod(child.seat, PIN_M + 2 * WALL_M, (0, 1))]
    (middle, half, width), height = _span_m(servo), servo.case_mm[2] * MM - HORN_M
    return [
        slab(child.seat, (middle - half, middle + half), width, (0, height)),
        rod(child.seat, _swing_m(servo), (height, 1)),
    ]


def _house(piece: Piece, child: Piece, servo: Servo, clearance_m: float) -> None:
    seat, up = child.seat, child.seat[:3, 2]
    base = -min(reach_m(piece.body, -up) + float(up @ seat[:3, 3]), STRUT_M)
    piece.join(seat[:3, 3] + up * base * 0.6)
    if not child.hinge[4]:
        piece.fittings.append(rod(seat, PIN_M + 2 * WALL_M, (base, GAP_M)))
        return
    (middle, half, width), (length, narrow, height) = _span_m(servo), np.multiply(servo.case_mm, MM)
    apart, tabs = np.multiply(servo.tabs_mm, MM)
    ends = middle - length / 2, middle + length / 2
    piece.fittings.append(slab(seat, (middle - half, middle + half), width, (base, tabs)))
    piece.servos.append(slab(seat, ends, narrow, (0, height - HORN_M - GAP_M)))
    loose = ends[0] - clearance_m / 2, ends[1] + clearance_m / 2
    piece.cuts += [
        slab(seat, loose, narrow + clearance_m, (MM / 10, height)),
        slab(seat, (middle - half - MM, middle), 4 * MM, (2 * MM, 7 * MM)),  # for the cable
        *(
            rod(
                seat @ pose_of([middle + s * apart / 2, 0, 0]), 0.8 * MM, (tabs - 6 * MM, tabs + MM)
            )
            for s in (1, -1)
        ),
    ]


def _mount(piece: Piece, parent: Piece, servo: Servo, clearance_m: float) -> None:
    """Move the piece out along its axis, and give it a post down to its horn or its parent."""
    up, powered = piece.seat[:3, 2], bool(piece.hinge[4])
    down, floor = -up @ piece.pose[:3, :3], float(up @ piece.seat[:3, 3])
    face, below = reach_m(piece.body, down), reach_m(piece.solid, down)
    if powered and below > face + 1e-6:  # the pad must clear what hangs below the body
        below += PAD_M
    lowest = reach_m(parent.solid, up) + GAP_M + below
    piece.pose = pose_of(up * (lowest - up @ piece.pose[:3, 3])) @ piece.pose
    post = frame(np.zeros(3), down, piece.body[0].pose[:3, 3])
    end = lowest - floor - (servo.case_mm[2] * MM - HORN_M if powered else 2 * GAP_M)
    start = face - min(face + reach_m(piece.body, -down), STRUT_M)
    piece.join(down * (start + face) / 2)
    if powered:
        reach, width = np.multiply(servo.horn_mm, MM)
        arm, wide = (-width / 2 - clearance_m, reach + clearance_m), width + clearance_m
        pad = max(end - PAD_M, start), end
        piece.fittings.append(
            slab(post, (arm[0] - WALL_M, arm[1] + WALL_M), wide + 2 * WALL_M, pad)
        )
        piece.cuts.append(slab(post, arm, wide, (end - HORN_M, end + MM)))
        if pad[0] > start + 1e-6:
            piece.fittings.append(rod(post, _post_m(servo), (start, pad[0] + MM)))
        return
    top, bottom = -reach_m(piece.solid, -down), -reach_m(parent.solid, -up) - floor
    piece.fittings.append(rod(post, PIN_M + 2 * WALL_M, (start, end)))
    piece.cuts.append(rod(post, PIN_M + clearance_m, (top - MM, end + MM)))
    parent.cuts.append(rod(piece.seat, PIN_M + clearance_m, (bottom - MM, 2 * GAP_M)))
    piece.pin_m = lowest - start + reach_m(parent.body, -up) + GAP_M
