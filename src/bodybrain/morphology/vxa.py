"""VoxCAD's and Voxelyze's .vxa files."""

import base64
import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Doubles
from bodybrain.core.errors import UserError, naming
from bodybrain.core.files import read_bytes
from bodybrain.morphology.elastic import Material, kinds
from bodybrain.morphology.markup import parse_xml
from bodybrain.morphology.voxel_plan import VoxelPlan, check_connected, check_grid, where
from bodybrain.morphology.voxels import Voxels

MAX_BYTES = 10_000_000

_MUST_BE = {
    **dict.fromkeys(("NumFixed", "NumForced", "NumBCs"), ("a boundary condition", 0)),
    **dict.fromkeys(("FloorSlope", "FloorSlopeEnabled"), ("a sloping floor", 0)),
    "StickyFloor": ("a sticky floor", 0),
    "EquilibriumModeEnabled": ("equilibrium mode", 0),
    **{f"{axis}_Dim_Adj": ("a stretched lattice", 1) for axis in "XYZ"},
    **{f"{axis}_Squeeze": ("a squeezed voxel", 1) for axis in "XYZ"},
    **{f"{a}_{k}_Offset": ("a staggered lattice", 0) for a in "XY" for k in ("Line", "Layer")},
}
_MATERIAL_MUST_BE_ZERO = {
    "MatType": "a composite material",
    "MatModel": "a material that is not linear",
    "Fail_Stress": "a material that breaks",
    "Fail_Strain": "a material that breaks",
}


@dataclass(frozen=True)
class VXA:
    """What such a file says, as far as it can be simulated."""

    body: Voxels
    materials: tuple[Material, ...]
    phases: Doubles
    """(voxels,), in cycles."""
    voxel_m: float
    period_s: float
    settling_s: float
    duration_s: float
    """After it has settled."""
    gravity_m_s2: float
    floor: bool
    self_collision: bool
    bond_damping: float
    collision_damping: float
    drag: float
    water_kg_m3: float

    def plan(self) -> VoxelPlan:
        """The shape alone, with each material as the nearest of the four usual ones."""
        codes = [0, *(1 + number for number in kinds(self.materials))]
        return VoxelPlan.of(np.array(codes)[self.body.codes[0]])


def read_vxa(path: Path) -> VXA:
    data = read_bytes(path, MAX_BYTES)
    with naming(path):
        return _read(parse_xml(data))


def read_plan(path: Path) -> VoxelPlan:
    return read_vxa(path).plan()


def _read(root: Element) -> VXA:
    structure = _child(root, "VXC/Structure")
    _check_features(root)
    grid = tuple(int(_number(structure, f"{axis}_Voxels", least=1)) for axis in "ZYX")
    check_grid(grid)
    ids = _codes(structure, grid)
    palette = {_id(material): material for material in root.iterfind("VXC/Palette/Material")}
    for voxel in np.flatnonzero(~np.isin(ids, [0, *palette])):
        raise UserError(
            f"the voxel at {where(grid, voxel)} has the unknown code {ids[voxel]}. "
            "Add a Material with that ID to the Palette."
        )
    codes = np.searchsorted([0, *sorted(palette)], ids).astype(np.int32)
    elements = [palette[number] for number in sorted(palette)]
    check_connected(Voxels(codes.reshape(1, *grid)))
    for code in np.unique(codes[codes > 0]):
        for tag, feature in _MATERIAL_MUST_BE_ZERO.items():
            if _number(elements[code - 1], tag, 0):
                _refuse(feature, tag)

    voxel_m, (amplitude, period_s) = _number(root, "Lattice_Dim", least=1e-6), _heat(root)
    materials = [_material(element, amplitude) for element in elements]
    if _number(root, "GrowthAmplitude", math.inf) < max(abs(m.swell) for m in materials) - 1e-9:
        _refuse("a cap on swelling", "GrowthAmplitude")
    offsets = [0, *(_number(element, "MaterialTempPhase", 0) / math.tau for element in elements)]
    phases = np.array(offsets)[codes] + _per_voxel(structure, "PhaseOffset", grid)
    if structure.find("Stiffness") is not None:
        table = np.stack([codes, _per_voxel(structure, "Stiffness", grid)], axis=1)[codes > 0]
        pairs, number = np.unique(table, axis=0, return_inverse=True)
        changed = (dict(materials[int(code) - 1], modulus_pa=pa) for code, pa in pairs.tolist())
        materials = [Material.parse(table, "Stiffness") for table in changed]
        codes[codes > 0] = 1 + number.ravel()

    settling_s = _number(root, "InitCmTime", 0, least=0)
    duration_s = _stop_s(root, materials, voxel_m, period_s) - settling_s
    if duration_s <= 0:
        raise UserError("it stops before InitCmTime is over. Raise StopConditionValue.")
    return VXA(
        Voxels(codes.reshape(1, *grid)),
        tuple(materials),
        phases,
        voxel_m,
        period_s if amplitude else duration_s / 10,
        settling_s,
        duration_s,
        gravity_m_s2=0 - _number(root, "GravAcc", -9.81) * bool(_number(root, "GravEnabled", 0)),
        floor=bool(_number(root, "FloorEnabled", 0)),
        self_collision=bool(_number(root, "SelfColEnabled", 0)),
        bond_damping=_number(root, "BondDampingZ", 1),
        collision_damping=_number(root, "ColDampingZ", 0.8),
        drag=_number(root, "SlowDampingZ", 0.01),
        water_kg_m3=_number(root, "FluidEnvironment", 0)
        and _number(root, "AggregateDragCoefficient"),
    )


def _refuse(feature: str, tag: str) -> NoReturn:
    raise UserError(f"it uses {feature} ({tag}), which cannot be simulated. Turn that off.")


def _check_features(root: Element) -> None:
    for tag, (feature, plain) in _MUST_BE.items():
        if _number(root, tag, plain) != plain:
            _refuse(feature, tag)
    for switch in root.iterfind("Simulator/Features/*"):
        if switch.tag.endswith("Enabled") and _number(root, switch.tag, 0):
            _refuse("an optional feature of Voxelyze", switch.tag)
    if root.findtext(".//Vox_Name", "BOX").strip().upper() != "BOX":
        _refuse("voxels that are not boxes", "Vox_Name")
    for table in root.iterfind("VXC/Structure/*[Layer]"):
        if table.tag not in ("Data", "PhaseOffset", "Stiffness"):
            _refuse("a further trait for each voxel", table.tag)
    for table in root.iterfind("VXC/Structure/*[@Compression]"):
        _refuse("a compressed trait", table.tag)


def _child(parent: Element, path: str) -> Element:
    if (child := parent.find(path)) is None:
        raise UserError(f"it has no {path}. Is it a whole .vxa file?")
    return child


def _number(
    parent: Element, tag: str, default: float | None = None, least: float = -math.inf
) -> float:
    if default is not None and parent.find(f".//{tag}") is None:
        return default
    text = (_child(parent, f".//{tag}").text or "").strip()
    try:
        value = float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        value = math.nan
    if not (math.isfinite(value) and value >= least):
        bound = f" of {least:g} or more" if math.isfinite(least) else ", with a point for decimals"
        raise UserError(f"{tag} is '{text[:40]}'. Give a number{bound}.")
    return value


def _id(material: Element) -> int:
    text = material.get("ID", "").strip()
    if not (text.isascii() and text.isdigit() and len(text) < 4 and int(text)):
        raise UserError(f"a Material has the ID '{text[:40]}'. Number them from 1.")
    return int(text)


def _layers(table: Element, grid: tuple[int, ...]) -> list[str]:
    layers = [layer.text or "" for layer in table.iterfind("Layer")]
    if len(layers) != grid[0]:
        raise UserError(f"{table.tag} has {len(layers)} layers, but Z_Voxels is {grid[0]}.")
    return layers


def _stacked(tag: str, layers: list[Any], grid: tuple[int, ...]) -> NDArray[Any]:
    for z, layer in enumerate(layers):
        if len(layer) != grid[1] * grid[2]:
            raise UserError(
                f"layer z = {z} of {tag} does not hold {grid[2]} x {grid[1]} voxels. "
                "Check it against X_Voxels and Y_Voxels."
            )
    return np.concatenate(layers)


def _codes(structure: Element, grid: tuple[int, ...]) -> NDArray[Any]:
    compression, layers = structure.get("Compression", "").upper(), []
    if compression not in ("ASCII_READABLE", "ZLIB"):
        raise UserError(f"Compression is '{compression[:40]}'. Save it as ASCII_READABLE or ZLIB.")
    for z, text in enumerate(_layers(_child(structure, "Data"), grid)):
        try:
            if compression == "ZLIB":
                most = grid[1] * grid[2] + 1
                layers.append(list(zlib.decompressobj().decompress(base64.b64decode(text), most)))
            else:
                layers.append([ord(letter) - ord("0") for letter in "".join(text.split())])
        except (ValueError, zlib.error) as error:
            raise UserError(f"layer z = {z} of Data is damaged ({error}).") from None
    return _stacked("Data", layers, grid)


def _per_voxel(structure: Element, tag: str, grid: tuple[int, ...]) -> Doubles:
    if (table := structure.find(tag)) is None:
        return np.zeros(math.prod(grid))
    layers = []
    for z, text in enumerate(_layers(table, grid)):
        try:
            layers.append(np.asarray_chkfinite(text.replace(",", " ").split(), float))
        except ValueError as error:
            raise UserError(f"layer z = {z} of {tag} is not all numbers ({error}).") from None
    return _stacked(tag, layers, grid)


def _heat(root: Element) -> tuple[float, float]:
    """The amplitude and the period of the temperature, which is what drives the muscles."""
    if not _number(root, "TempEnabled", 0):
        return 0, 0
    base = _number(root, "TempBase", 25)
    amplitude = _number(root, "TempAmplitude", _number(root, "TempAmp", base) - base)
    if amplitude and not _number(root, "VaryTempEnabled", 0):
        _refuse("a steady temperature", "TempEnabled without VaryTempEnabled")
    return amplitude, _number(root, "TempPeriod", least=1e-5) if amplitude else 0


def _material(element: Element, amplitude: float) -> Material:
    with naming(f"Material {_id(element)}"):
        table = {
            "modulus_pa": _number(element, "Elastic_Mod"),
            "density_kg_m3": _number(element, "Density"),
            "swell": round(_number(element, "CTE", 0) * amplitude, 12),
            "static_friction": _number(element, "uStatic", 0),
            "dynamic_friction": _number(element, "uDynamic", 0),
        }
        return Material.parse(table)


def _stop_s(root: Element, materials: list[Material], voxel_m: float, period_s: float) -> float:
    rate = max(material.rate_per_s(voxel_m) for material in materials)
    units_s = {1.0: _number(root, "DtFrac", 0.7) / (math.tau * rate), 2.0: 1.0, 3.0: period_s}
    kind = _number(root, "StopConditionType", 0)
    if kind not in units_s:
        raise UserError(
            f"StopConditionType is {kind:g}, which cannot be simulated. Use 1 for steps, 2 for "
            "seconds or 3 for cycles."
        )
    return units_s[kind] * _number(root, "StopConditionValue", least=0)
