"""A truss, printed in place. Each vertex is a hub with a socket for each of its bars, and each bar
ends in two balls."""

from dataclasses import dataclass

import numpy as np
from manifold3d import Manifold

from bodybrain.core.arrays import Doubles, Indices
from bodybrain.core.errors import UserError
from bodybrain.fabrication.settings import Print
from bodybrain.fabrication.solids import ROUND, Job, Part, Solid, union
from bodybrain.morphology.blocks import frame
from bodybrain.morphology.truss import Trusses

MOUTH_RAD = np.radians(42)
"""Half the angle of a socket's opening. The ball is still held, and its bar can swing by about 15
degrees."""
PASSES = 1500


@dataclass(frozen=True)
class _Sizes:
    """Radii, in millimetres."""

    ball: float
    bar: float
    hollow: float
    socket: float
    seat: float

    @classmethod
    def of(cls, settings: Print) -> "_Sizes":
        ball, wall = settings.ball_mm / 2, max(1.5 * settings.wall_mm, settings.ball_mm / 5)
        # A sphere of flat faces is smaller than its radius.
        hollow = (ball + settings.clearance_mm) / np.cos(np.pi / ROUND) ** 2
        if hollow * np.sin(MOUTH_RAD) > 0.9 * ball:
            raise UserError("A ball would fall out of its socket. Raise print.ball_mm.")
        return cls(
            ball,
            ball / 2,
            hollow,
            hollow + wall,
            settings.actuator_mm[1] / 2 + settings.clearance_mm + wall,
        )


def truss_job(bodies: Trusses, settings: Print) -> Job:
    present, sizes = bodies.stiffness[0] > 0, _Sizes.of(settings)
    vertices, ends = np.unique(bodies.ends[0][present], return_inverse=True)
    ends, driven = ends.reshape(-1, 2), bodies.strokes[0][present].any(axis=1)
    places = bodies.position_m[0, vertices].astype(float) * 1000
    places = _lying(places)
    room = np.subtract(settings.room_mm, 6 * sizes.socket)
    scale = settings.scale or min(1.0, float((room / np.maximum(np.ptp(places, axis=0), 1)).min()))
    places, moved = scale * places, scale * places
    moved, balls = _spread(moved, ends, driven, sizes, settings.clearance_mm)

    hubs = [
        _hub(moved[n], balls[ends == n], balls[:, ::-1][ends == n], sizes)
        for n in range(len(moved))
    ]
    bars, seats = [], []
    for number, (start, end) in enumerate(balls):
        bar, seat_mm = _bar(start, end, driven[number], sizes, settings)
        bars.append(bar)
        seats += [f"{seat_mm:.0f}"] * bool(driven[number])
    notes = [
        f"The scale is {scale:.3g}. It has {len(bars)} bars and {len(hubs)} hubs, which have "
        f"moved by up to {np.linalg.norm(moved - places, axis=1).max():.1f} mm to make room for "
        "their sockets.",
        *[f"Its seats for actuators are {', '.join(seats)} mm long."] * bool(seats),
    ]
    return Job([Part("truss", [*hubs, *bars])], "print.scale", notes=notes)


def _lying(places: Doubles) -> Doubles:
    """With its flattest direction upright, and turned so as to take the smallest square of the
    bed."""
    places = places - places.mean(axis=0)
    axes = np.linalg.eigh(places.T @ places)[1][:, ::-1]
    places = places @ (axes * np.linalg.det(axes))
    turns = [
        frame(np.zeros(3), np.eye(3)[2], np.eye(3)[0], a)[:3, :3]
        for a in np.linspace(0, np.pi / 2, 19)
    ]
    return np.asarray(
        min((places @ turn for turn in turns), key=lambda p: np.ptp(p[:, :2], axis=0).max())
    )


def _spread(
    hubs: Doubles, ends: Indices, driven: Indices, sizes: _Sizes, clearance: float
) -> tuple[Doubles, Doubles]:
    """The hubs, and (bars, 2, 3) balls. Whatever is too close is pushed apart, until nothing is.

    Each thing is a capsule between two points: a bar, a seat on it, a socket, or a hub's arm to
    one.
    """
    count, bars = len(hubs), np.arange(len(ends))
    ways = hubs[ends[:, ::-1]] - hubs[ends]
    balls = hubs[ends] + 1.5 * sizes.socket * ways / np.linalg.norm(ways, axis=2, keepdims=True)
    jitter = np.random.default_rng(0).normal(
        0, 0.05, (ends.size, 3)
    )  # flat trusses must leave their plane
    points, numbers = np.vstack([hubs, balls.reshape(-1, 3) + jitter]), count + np.arange(ends.size)
    own_bar, own_hub, pairs = bars.repeat(2), ends.ravel(), numbers.reshape(-1, 2)
    # Each row: two points, the span between them, a radius, its bar, and its hub.
    rows = [(*pair, 0, 1, sizes.bar, bar, -1) for bar, pair in enumerate(pairs)]
    rows += [(*pairs[bar], 0.3, 0.7, sizes.seat, bar, -1) for bar in bars[driven]]
    for ball, bar, hub in zip(numbers, own_bar, own_hub, strict=True):
        rows += [
            (ball, ball, 0, 0, sizes.socket, bar, hub),
            (hub, ball, 0, 1, sizes.bar * 1.5, bar, hub),
        ]
    first, second, low, high, radius, bar, hub = np.array(rows).T
    first, second, arm = first.astype(int), second.astype(int), (hub >= 0) & (high > 0)
    one, other = np.triu_indices(len(rows), 1)
    same_hub = (hub[one] == hub[other]) & (hub[one] >= 0)
    tested = (bar[one] != bar[other]) & ~(same_hub & (arm[one] | arm[other]))
    one, other, same_hub = one[tested], other[tested], same_hub[tested]
    needed = np.where(
        same_hub, sizes.hollow + sizes.socket, radius[one] + radius[other] + 1.5 * clearance
    )
    shortest = np.where(driven, 5 * sizes.socket + 2 * sizes.seat, 2 * sizes.socket + 2 * clearance)

    for _ in range(PASSES):
        starts, stops = (
            points[first] + s[:, None] * (points[second] - points[first]) for s in (low, high)
        )
        shares, ways = _nearest(starts[one], stops[one], starts[other], stops[other])
        lengths, spans = np.linalg.norm(ways, axis=1), points[pairs[:, 1]] - points[pairs[:, 0]]
        reach, arms = np.linalg.norm(spans, axis=1), points[numbers] - points[own_hub]
        # A hub must lie behind each of its sockets, away from the opening.
        outwards = (spans[:, None] * [[1], [-1]]).reshape(-1, 3) / reach.repeat(2)[:, None]
        lag = np.maximum(sizes.socket - (arms * outwards).sum(axis=1), 0)
        short, stub = np.maximum(needed - lengths, 0), np.maximum(shortest - reach, 0)
        if not (short.any() or stub.any() or lag.any()):
            return points[:count], points[count:].reshape(-1, 2, 3)
        push = ways * (np.where(short, short + 0.2, 0) / (lengths + 1e-9))[:, None]
        moves = np.zeros_like(points)
        for rods, share, sign in ((one, shares[0], 1), (other, shares[1], -1)):
            along = (low[rods] + share * (high - low)[rods])[:, None]
            np.add.at(moves, first[rods], sign * (1 - along) * push)
            np.add.at(moves, second[rods], sign * along * push)
        moves[numbers] += (
            outwards
            * (np.where(lag, lag + 0.2, 0) - np.where(stub, stub + 0.2, 0).repeat(2))[:, None]
        )
        np.add.at(moves, own_hub, -outwards * np.where(lag, lag + 0.2, 0)[:, None])
        points += (0.3 * moves).clip(-0.5, 0.5)
    worst = ends[int(bar[one[short.argmax()]]) if short.any() else stub.argmax()]
    raise UserError(
        f"The bar between vertices {worst[0]} and {worst[1]} has no room for its joints. Lower "
        "print.ball_mm and print.actuator_mm, or raise print.scale and print.bed_mm."
    )


def _nearest(
    a: Doubles, b: Doubles, c: Doubles, d: Doubles
) -> tuple[tuple[Doubles, Doubles], Doubles]:
    """How far along each of two segments their nearest points are, and the way from the second to
    the first."""
    u, v, w = b - a, d - c, a - c
    uu, uv, vv, uw, vw = ((p * q).sum(axis=1) for p, q in ((u, u), (u, v), (v, v), (u, w), (v, w)))
    s = ((uv * vw - vv * uw) / (uu * vv - uv * uv + 1e-9)).clip(0, 1)
    t = ((uv * s + vw) / (vv + 1e-9)).clip(0, 1)
    s = ((uv * t - uw) / (uu + 1e-9)).clip(0, 1)
    return (s, t), w + s[:, None] * u - t[:, None] * v


def _along(start: Doubles, end: Doubles) -> tuple[Doubles, float]:
    length = float(np.linalg.norm(end - start))
    return frame(start, (end - start) / length, np.eye(3)[2])[:3], length


def _hub(centre: Doubles, balls: Doubles, far_balls: Doubles, sizes: _Sizes) -> Solid:
    shells, hollows = [Manifold.sphere(1.6 * sizes.bar, ROUND).translate(centre)], []
    for ball, far in zip(balls, far_balls, strict=True):
        (arm, length), facing = _along(centre, ball), _along(ball, far)[0]
        depth = sizes.socket * np.cos(MOUTH_RAD)
        mouth = Manifold.cylinder(depth, 0.01, depth * np.tan(MOUTH_RAD), ROUND)
        shell = Manifold.sphere(sizes.socket, ROUND).trim_by_plane([0, 0, -1], -0.999 * depth)
        shells += [
            shell.transform(facing),
            Manifold.cylinder(length, 1.5 * sizes.bar, -1, ROUND).transform(arm),
        ]
        neck = Manifold.cylinder(4 * sizes.socket, sizes.bar + sizes.hollow - sizes.ball, -1, ROUND)
        hollows.append(union([Manifold.sphere(sizes.hollow, ROUND), mouth, neck]).transform(facing))
    return union(shells) - union(hollows)


def _bar(
    start: Doubles, end: Doubles, driven: bool, sizes: _Sizes, settings: Print
) -> tuple[Solid, float]:
    """A seat is an open cradle. Fix the actuator's ends to its two ends, and cut through its
    middle."""
    pose, length = _along(start, end)
    ball = Manifold.sphere(sizes.ball, ROUND)
    bar = union(
        [ball, ball.translate([0, 0, length]), Manifold.cylinder(length, sizes.bar, -1, ROUND)]
    )
    if not driven:
        return bar.transform(pose), 0.0
    bore = settings.actuator_mm[1] / 2 + settings.clearance_mm
    wall = sizes.seat - bore
    inside = min(settings.actuator_mm[0] + settings.clearance_mm, 0.4 * length)
    cradle = Manifold.cylinder(inside + 2 * wall, sizes.seat, -1, ROUND, True)
    slot = Manifold.cube([2 * bore, 1.8 * bore, inside], True).translate([bore, 0, 0])
    pocket = Manifold.cylinder(inside, bore, -1, ROUND, True) + slot
    middle = [0, 0, length / 2]
    return (bar + cradle.translate(middle) - pocket.translate(middle)).transform(pose), inside
