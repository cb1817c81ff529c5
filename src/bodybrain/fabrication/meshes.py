"""STL and 3MF files of a plate, and reading them back."""

import io
import zipfile
from collections.abc import Sequence

import jinja2
import trimesh

from bodybrain.fabrication.solids import TOLERANCE_MM, Part, Solid, mesh_of

COLOURS = ("#414C5A", "#C3CCD6", "#EE7733", "#3390D0", "#22A06B", "#EECC33")
_VERTEX = '<vertex x="{:.5f}" y="{:.5f}" z="{:.5f}"/>'
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bodybrain.fabrication"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def stl_bytes(solids: Sequence[Solid]) -> bytes:
    return bytes(trimesh.util.concatenate([_trimesh(s) for s in solids]).export(file_type="stl"))


def volumes_of(part: Part) -> list[tuple[str, Solid]]:
    return list(part.materials.items()) or [(part.name, solid) for solid in part.solids]


def three_mf_bytes(plate: Sequence[Part]) -> bytes:
    """Each part is an object. Its materials are runs of its triangles, as PrusaSlicer keeps
    volumes."""
    objects, materials = [], list(dict.fromkeys(name for part in plate for name in part.materials))
    for part in plate:
        points, triangles, volumes = list[str](), list[str](), []
        for name, solid in volumes_of(part):
            mesh, first = _trimesh(solid), len(triangles)
            number = materials.index(name) if part.materials else 0
            triangle = f'<triangle v1="%d" v2="%d" v3="%d" pid="1" p1="{number}"/>'
            triangles += [triangle % tuple(row) for row in (mesh.faces + len(points)).tolist()]
            points += [_VERTEX.format(*point) for point in mesh.vertices.tolist()]
            volumes.append(
                {"name": name, "first": first, "last": len(triangles) - 1, "extruder": number + 1}
            )
        objects.append(
            {"name": part.name, "points": points, "triangles": triangles, "volumes": volumes}
        )
    colours = [(name, COLOURS[n % len(COLOURS)]) for n, name in enumerate(materials or ["plastic"])]
    members = {
        "[Content_Types].xml": "types.xml",
        "_rels/.rels": "rels.xml",
        "3D/3dmodel.model": "model.xml",
        "Metadata/Slic3r_PE_model.config": "volumes.xml",
    }
    with io.BytesIO() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, template in members.items():  # a ZipInfo has no date, so the bytes repeat
                text = _TEMPLATES.get_template(template).render(objects=objects, colours=colours)
                archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED, 1)
        return file.getvalue()


def reloaded(data: bytes, form: str) -> trimesh.Trimesh:
    """As a slicer would. STL has no shared vertices, so those at one place are merged."""
    mesh = trimesh.load_mesh(io.BytesIO(data), form, process=False)
    if form == "stl":
        mesh.merge_vertices()
    return mesh


def _trimesh(solid: Solid) -> trimesh.Trimesh:
    return trimesh.Trimesh(*mesh_of(solid.simplify(TOLERANCE_MM)), process=False)
