"""A voxel body, or a world of voxel objects, as a user describes it. Mistakes are named here."""

import math
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bodybrain.core.errors import UserError
from bodybrain.core.settings import Count, Settings
from bodybrain.morphology.voxels import FIXED, MUSCLES, Voxels

MAX_BODY_VOXELS = {2: 4096, 3: 32_768}
"""In the grid, empty ones included."""
MAX_WORLD_VOXELS = 10_000
MAX_WORLD_AREA = 150_000
"""The sum of its objects' bounding boxes."""

Index = Annotated[Count, Field(ge=0, le=10**6)]


def check_grid(grid: tuple[int, ...]) -> None:
    if len(grid) not in MAX_BODY_VOXELS or not math.prod(grid):
        raise UserError(f"a body is a grid with two or three sides, not one of shape {grid}.")
    if math.prod(grid) > MAX_BODY_VOXELS[len(grid)]:
        raise UserError(
            f"a grid of {' x '.join(map(str, grid))} voxels is over the limit of "
            f"{MAX_BODY_VOXELS[len(grid)]:,}. Make it smaller."
        )


def where(grid: tuple[int, ...], voxel: int | np.intp) -> str:
    index = np.unravel_index(voxel, grid)
    return ("row {}, column {}" if len(grid) == 2 else "x = {2}, y = {1}, z = {0}").format(*index)


def checked_codes(array: ArrayLike, highest: int) -> NDArray[np.int32]:
    codes = np.asarray(array)
    if codes.dtype.kind not in "biuf":
        raise UserError(f"a body is an array of numbers, not of {codes.dtype}.")
    unknown = np.flatnonzero(~np.isin(codes, np.arange(highest + 1)))
    if len(unknown):
        raise UserError(
            f"the voxel at {where(codes.shape, unknown[0])} has the unknown code "
            f"{codes.flat[unknown[0]]:g}. Use 0 for empty, and 1 to {highest}."
        )
    return codes.astype(np.int32)


def check_connected(body: Voxels) -> None:
    filled = np.flatnonzero(body.flat)
    if not len(filled):
        raise UserError("the body has no voxels. Fill at least one.")
    links = body.pairs()
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), (body.flat.size,) * 2)
    piece = connected_components(graph, directed=False)[1][filled]
    main = piece == np.bincount(piece).argmax()
    if not main.all():
        raise UserError(
            f"the body is disconnected: the voxel at {where(body.grid, filled[~main][0])} is not "
            f"joined to the one at {where(body.grid, filled[main][0])}. Join them face to face."
        )


def cuts_between(codes: NDArray[Any], joined: ArrayLike) -> tuple[tuple[int, int], ...]:
    """The neighbours in a flat grid that are not among the (2, pairs) that are `joined`."""
    pairs = Voxels(codes[None]).pairs()
    neighbours, given = (
        {(min(pair), max(pair)) for pair in np.transpose(table).tolist()}
        for table in (pairs, joined)
    )
    for a, b in sorted(given - neighbours):
        raise UserError(f"it joins voxels {a:g} and {b:g}, which are not filled neighbours.")
    return tuple(sorted(neighbours - given))


def rows_of(codes: NDArray[Any]) -> Any:
    """Each row as a string of digits, which is how a plan holds it."""
    if codes.ndim > 2:
        return tuple(map(rows_of, codes))
    return tuple("".join(map(str, row)) for row in codes.tolist())


class _Drawing(Settings):
    grid: tuple[str, ...] | tuple[tuple[str, ...], ...]
    """A digit for each voxel. A flat body is a list of rows, the top one first. A solid body is a
    list of layers, the bottom one first, each a list of rows."""

    cuts: tuple[tuple[Index, Index], ...] = ()
    """Pairs of neighbours that are not joined, numbered from 0 in the order of the digits."""

    def _voxels(self, highest: int) -> Voxels:
        layers = [self.grid] if not self.grid or isinstance(self.grid[0], str) else self.grid
        rows = [str(row).replace(" ", "").replace(".", "0") for layer in layers for row in layer]
        if len({len(layer) for layer in layers}) > 1 or len(set(map(len, rows))) != 1:
            raise UserError("the grid is not a full rectangle. Give rows of one length.")
        text, shape = "".join(rows), (*np.shape(self.grid), len(rows[0]))
        for voxel, digit in enumerate(text):
            if digit not in "0123456789":
                raise UserError(f"the voxel at {where(shape, voxel)} is '{digit}', not a digit.")
        codes = np.frombuffer(text.encode(), np.uint8).reshape(shape) - ord("0")
        return Voxels(checked_codes(codes, highest)[None], self.cuts)


class VoxelPlan(_Drawing):
    """One robot: a single piece, with at least one muscle."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        body = self.build()
        check_grid(body.grid)
        check_connected(body)
        if not np.isin(body.codes, MUSCLES).any():
            raise ValueError("the body has no muscle. Give at least one voxel the code 3 or 4.")
        return self

    @classmethod
    def of(cls, array: ArrayLike, connections: ArrayLike | None = None) -> Self:
        """From Evolution Gym's arrays: codes, and (2, pairs) of joined voxels. Raises UserError."""
        check_grid(np.shape(array))
        codes, cuts = checked_codes(array, max(MUSCLES)), getattr(array, "cuts", ())
        if connections is not None:
            pairs = np.asarray(connections)
            if pairs.dtype.kind not in "iuf" or (pairs.size and (pairs.ndim, len(pairs)) != (2, 2)):
                raise UserError(f"connections are numbers of shape (2, pairs), not {pairs.shape}.")
            cuts = cuts_between(codes, pairs.reshape(2, -1))
        return cls.parse({"grid": rows_of(codes), "cuts": cuts})

    def build(self) -> Voxels:
        return self._voxels(max(MUSCLES))


class ObjectPlan(_Drawing):
    """Terrain or a loose object, of the codes 1 (rigid), 2 (soft) and 5 (fixed)."""

    name: str
    """What `task.object` calls it."""

    at: tuple[Index, Index]
    """The column and row of its lower left corner, with row 0 at the bottom."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        codes = self.build().codes
        if codes.ndim != 3 or not codes.any() or np.isin(codes, MUSCLES).any():
            raise ValueError(f"'{self.name}' must be a flat grid with some voxels, and no muscle.")
        return self

    def build(self) -> Voxels:
        return self._voxels(FIXED)


class WorldPlan(Settings):
    """Everything in an Evolution Gym world but the robot."""

    objects: tuple[ObjectPlan, ...]
    """Its terrain and loose objects."""

    start: tuple[Index, Index] | None = None
    """Where its robot stood, if it had one."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        grids = [part.build().codes for part in self.objects]
        check_world_size(sum(map(np.count_nonzero, grids)), sum(grid.size for grid in grids))
        return self


def check_world_size(voxels: int, area: int) -> None:
    if voxels > MAX_WORLD_VOXELS or area > MAX_WORLD_AREA:
        raise UserError(
            f"the world is over the limit of {MAX_WORLD_VOXELS:,} voxels, in boxes that cover "
            f"{MAX_WORLD_AREA:,}. Make it smaller."
        )
