"""Evolution Gym's files: robots as .npz, and worlds as .json."""

import io
import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from bodybrain.core.errors import UserError, naming
from bodybrain.core.files import read_bytes
from bodybrain.morphology.voxel_plan import (
    ObjectPlan,
    VoxelPlan,
    WorldPlan,
    check_world_size,
    cuts_between,
    rows_of,
)
from bodybrain.morphology.voxels import FIXED, MUSCLES, Voxels

MAX_BYTES = 5_000_000
"""Of a file, and of each array in it once unpacked."""


def npz_bytes(body: Voxels) -> bytes:
    file = io.BytesIO()
    np.savez(file, np.asarray(body, float), body.pairs())
    return file.getvalue()


def read_npz(path: Path) -> VoxelPlan:
    """The first array is the body. The second, if there is one, says which voxels are joined."""
    data = read_bytes(path, MAX_BYTES)
    with naming(path):
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if not 1 <= len(archive.namelist()) <= 2:
                    raise ValueError(f"it holds {len(archive.namelist())} arrays, not one or two")
                names = sorted(
                    archive.namelist(), key=lambda n: n in ("arr_1.npy", "connections.npy")
                )
                arrays = [_array(archive, name) for name in names]
        except (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise UserError(
                f"this is cut short, or not a robot's .npz ({error}). "
                "Save it again with np.savez(path, body, connections)."
            ) from None
        if arrays[0].ndim != 2:
            raise UserError(f"the body has shape {arrays[0].shape}. Give it rows and columns.")
        return VoxelPlan.of(*arrays)


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        first = np.lib.format.read_magic(member) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(member)
        if math.prod(shape) * dtype.itemsize > MAX_BYTES:
            raise ValueError(f"{name} has shape {shape}, over the limit of {MAX_BYTES:,} bytes")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


class _Object(BaseModel):
    indices: list[int] = Field(min_length=1)
    types: list[int]
    neighbors: dict[int, list[int]]


class _World(BaseModel):
    grid_width: int = Field(ge=1, le=10**6)
    grid_height: int = Field(ge=1, le=10**6)
    objects: dict[str, _Object]


def read_world(path: Path) -> WorldPlan:
    """Everything but its robot, of which only the place is kept."""
    robots, others = _objects(path)
    with naming(path):
        if len(robots) > 1:
            raise UserError(f"{_listed(robots)} all have muscles. Keep one robot.")
        start = robots[0]["at"] if robots else None
        return WorldPlan.parse({"objects": [ObjectPlan.parse(t) for t in others], "start": start})


def read_world_robot(path: Path) -> VoxelPlan:
    robots = _objects(path)[0]
    with naming(path):
        if len(robots) != 1:
            cause = f"{_listed(robots)} all have muscles" if robots else "no object has a muscle"
            raise UserError(f"{cause}. Give one of them, the robot, voxels of type 3 or 4.")
        return VoxelPlan.parse({key: robots[0][key] for key in ("grid", "cuts")})


def _listed(tables: list[dict[str, Any]]) -> str:
    return ", ".join(repr(table["name"]) for table in tables)


def _objects(path: Path) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The tables of those with muscles, and of the rest."""
    data = read_bytes(path, MAX_BYTES)
    with naming(path):
        try:
            world = _World.model_validate(json.loads(data))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the whole"
            raise UserError(
                f"this is not an Evolution Gym world. {place}: {first['msg']}."
            ) from None
        except (ValueError, RecursionError) as error:
            raise UserError(f"this is cut short, or not JSON ({error}). Save it again.") from None
        groups: tuple[list[dict[str, Any]], list[dict[str, Any]]] = [], []
        owners: dict[int, str] = {}
        area = 0
        for name, part in sorted(world.objects.items()):
            with naming(f"object '{name}'"):
                _check(world, name, part, owners)
                rows, columns = np.divmod(part.indices, world.grid_width)
                area += (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
                check_world_size(len(owners), area)
                groups[not set(part.types) & set(MUSCLES)].append(_table(name, part, rows, columns))
        return groups


def _check(world: _World, name: str, part: _Object, owners: dict[int, str]) -> None:
    if len(part.types) != len(part.indices):
        raise UserError(f"it has {len(part.indices)} indices but {len(part.types)} types.")
    for index, code in zip(part.indices, part.types, strict=True):
        if not 0 <= index < world.grid_width * world.grid_height:
            raise UserError(f"index {index} is outside the grid. Check grid_width and grid_height.")
        place = "the voxel at y = {}, x = {}".format(*divmod(index, world.grid_width))
        if not 1 <= code <= FIXED:
            raise UserError(f"{place} has the unknown type {code}. Use 1 to {FIXED}.")
        if index in owners:
            raise UserError(f"{place} is already part of '{owners[index]}'. Move one of them.")
        owners[index] = name
    joined = {*part.neighbors, *(other for others in part.neighbors.values() for other in others)}
    if strangers := joined - set(part.indices):
        raise UserError(f"its neighbors name index {min(strangers)}, which is not its own.")


def _table(name: str, part: _Object, rows: NDArray[Any], columns: NDArray[Any]) -> dict[str, Any]:
    codes = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), np.int32)
    voxels = np.ravel_multi_index((rows.max() - rows, columns - columns.min()), codes.shape)
    codes.flat[voxels] = part.types
    voxel = dict(zip(part.indices, voxels.tolist(), strict=True))
    joined = [(voxel[a], voxel[b]) for a, others in part.neighbors.items() for b in others]
    cuts = cuts_between(codes, np.reshape(joined, (-1, 2)).T)
    at = int(columns.min()), int(rows.min())
    return {"name": name, "at": at, "grid": rows_of(codes), "cuts": cuts}
