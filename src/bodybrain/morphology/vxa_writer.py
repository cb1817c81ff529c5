"""Writing a .vxa file that VoxCAD, Voxelyze and evosoro's builds of them open."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from bodybrain.morphology.elastic import Material, kinds
from bodybrain.morphology.vxa import VXA

_BASE, _AMPLITUDE = 25, 14
_LOOKS = (
    ("Passive_Soft", 0, 1, 1),
    ("Passive_Hard", 0, 0, 1),
    ("Active_+", 1, 0, 0),
    ("Active_-", 0, 1, 0),
)


def vxa_bytes(vxa: VXA) -> bytes:
    layers, rows, columns = vxa.body.grid
    root = Element("VXA", Version="1.0")
    _fill(root, {"Simulator": _simulator(vxa), "Environment": _environment(vxa)})
    lattice: dict[str, float] = {"Lattice_Dim": vxa.voxel_m}
    lattice |= {f"{axis}_Dim_Adj": 1 for axis in "XYZ"}
    lattice |= {f"{axis}_{kind}_Offset": 0 for kind in ("Line", "Layer") for axis in "XY"}
    voxel = {"Vox_Name": "BOX", **{f"{axis}_Squeeze": 1 for axis in "XYZ"}}
    vxc = _fill(SubElement(root, "VXC", Version="0.93"), {"Lattice": lattice, "Voxel": voxel})
    palette = SubElement(vxc, "Palette")
    for code, (material, kind) in enumerate(zip(vxa.materials, kinds(vxa.materials), strict=True)):
        _fill(SubElement(palette, "Material", ID=str(code + 1)), _material(material, kind))
    structure = SubElement(vxc, "Structure", Compression="ASCII_READABLE")
    _fill(structure, {"X_Voxels": columns, "Y_Voxels": rows, "Z_Voxels": layers})
    tables = {"Data": ["".join(map(str, z)) for z in vxa.body.codes.reshape(layers, -1).tolist()]}
    if vxa.phases.any():
        phases = vxa.phases.reshape(layers, -1).tolist()
        tables["PhaseOffset"] = ["".join(f"{phase:.9g}, " for phase in z) for z in phases]
    for tag, texts in tables.items():
        table = SubElement(structure, tag)
        for text in texts:
            SubElement(table, "Layer").text = text
    ElementTree.indent(root)
    written: bytes = ElementTree.tostring(root, "ISO-8859-1")
    # VoxCAD looks for each layer in a CDATA section, which ElementTree cannot write.
    return written.replace(b"<Layer>", b"<Layer><![CDATA[").replace(b"</Layer>", b"]]></Layer>")


def _fill(parent: Element, tree: dict[str, Any]) -> Element:
    for tag, value in tree.items():
        if isinstance(value, dict):
            _fill(SubElement(parent, tag), value)
        else:
            SubElement(parent, tag).text = value if isinstance(value, str) else f"{value:.15g}"
    return parent


def _simulator(vxa: VXA) -> dict[str, Any]:
    return {
        "Integration": {"Integrator": 0, "DtFrac": 0.9},
        "Damping": {
            "BondDampingZ": vxa.bond_damping,
            "ColDampingZ": vxa.collision_damping,
            "SlowDampingZ": vxa.drag,
        },
        "Collisions": {"SelfColEnabled": vxa.self_collision, "ColSystem": 3, "CollisionHorizon": 2},
        "StopCondition": {
            "StopConditionType": 2,
            "StopConditionValue": vxa.settling_s + vxa.duration_s,
            "InitCmTime": vxa.settling_s,
        },
        "GA": {"WriteFitnessFile": 1, "FitnessFileName": "fitness.xml"},
    }


def _environment(vxa: VXA) -> dict[str, Any]:
    return {
        "FluidEnvironment": vxa.water_kg_m3 > 0,
        "AggregateDragCoefficient": vxa.water_kg_m3,
        "GrowthAmplitude": max(abs(material.swell) for material in vxa.materials),
        "Fixed_Regions": {"NumFixed": 0},
        "Forced_Regions": {"NumForced": 0},
        "Gravity": {"GravEnabled": 1, "GravAcc": -vxa.gravity_m_s2, "FloorEnabled": vxa.floor},
        "Thermal": {
            "TempEnabled": 1,
            "TempAmp": _BASE + _AMPLITUDE,
            "TempBase": _BASE,
            "VaryTempEnabled": 1,
            "TempPeriod": vxa.period_s,
        },
    }


def _material(material: Material, kind: int) -> dict[str, Any]:
    name, red, green, blue = _LOOKS[kind]
    return {
        "MatType": 0,
        "Name": name,
        "Display": {"Red": red, "Green": green, "Blue": blue, "Alpha": 1},
        "Mechanical": {
            "MatModel": 0,
            "Elastic_Mod": material.modulus_pa,
            "Density": material.density_kg_m3,
            "Poissons_Ratio": 0.35,
            "CTE": material.swell / _AMPLITUDE,
            "uStatic": material.static_friction,
            "uDynamic": material.dynamic_friction,
        },
    }
