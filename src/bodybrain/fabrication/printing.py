"""From a body of any family to checked files."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.core.records import Failure
from bodybrain.fabrication import kits, meshes
from bodybrain.fabrication.checks import Figures, check_file, check_part
from bodybrain.fabrication.plates import in_words, lay_out
from bodybrain.fabrication.preview import preview_png
from bodybrain.fabrication.settings import Print
from bodybrain.fabrication.soft import tissue_job, voxel_job
from bodybrain.fabrication.solids import Job, Part
from bodybrain.fabrication.trusses import truss_job
from bodybrain.genomes.printable import KitTrees
from bodybrain.morphology.kit import MM
from bodybrain.morphology.limbs import FRICTION, LimbTrees, from_linkage
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.tissue import Tissues
from bodybrain.morphology.truss import Trusses
from bodybrain.morphology.voxels import Voxels
from bodybrain.morphology.wheeled import Wheeled


class Printed(NamedTuple):
    first_plate: bytes
    companions: dict[str, bytes]
    """By what follows the first plate's stem in their names."""
    notes: list[str]


def print_files(body: Any, form: str, settings: Print, speeds: Mapping[str, float]) -> Printed:
    """`form` is "stl" or "3mf", and `speeds` the most that each joint reaches in the gait, if
    known.

    Raises `UserError` for a body that cannot be made printable.
    """
    job = job_of(body, settings, speeds)
    plates, labels = lay_out(job, settings), [part.name for part in job.parts]
    figures = {part.name: check_part(part, job, settings) for plate in plates for part in plate}
    files = []
    for plate in plates:
        solids = [solid for part in plate for solid in part.solids]
        files.append(meshes.stl_bytes(solids) if form == "stl" else meshes.three_mf_bytes(plate))
        check_file(meshes.reloaded(files[-1], form), plate, form, job, settings)
    notes = [_summary(plates, figures, settings), *job.notes]
    companions = {f"_plate{n}.{form}": data for n, data in enumerate(files[1:], 2)}
    companions["_preview.png"] = preview_png(plates, settings.bed_mm, labels)
    if job.assembly:
        companions["_assembly.png"] = preview_png([job.assembly], None, labels)
        companions["_parts.txt"] = _parts_list(plates, labels, figures, notes, settings).encode()
    return Printed(files[0], companions, notes)


def job_of(body: Any, settings: Print, speeds: Mapping[str, float]) -> Job:
    stage = body.stages[-1] if isinstance(body, Tissues) else body
    if defect := Failure.count(getattr(stage, "defects", np.zeros(1, np.int8))[:1]):
        raise UserError(f"This body is {min(defect)}, and no robot. Let the search run longer.")
    if isinstance(body, Voxels | Tissues):
        _unused(settings, "a body of voxels or cells", "scale", "ball_mm", "actuator_mm", "servo")
        return voxel_job(body, settings) if isinstance(body, Voxels) else tissue_job(body, settings)
    _unused(settings, "this body", "voxel_mm", "depth", "smooth", "mould")
    if isinstance(body, Trusses):
        return truss_job(body, settings)
    if isinstance(body, Wheeled):
        kit, scale = kits.wheeled_kit(body, settings)
        left, right = kit.pieces[1:]
        spin = float(body.top_speed_m_s[0]) * scale / float(left.body[0].half_m[0])
        notes = [
            f"The wheels are {np.linalg.norm(left.pose[:3, 3] - right.pose[:3, 3]) / MM:.0f} mm "
            f"apart, and {2 * left.body[0].half_m[0] / MM:.0f} mm across. Dimples on the deck "
            "mark the sensors. The servos must be of the kind that turns without end.",
            kits.verdict("speed", spin, kit.servo.speed_rad_s, "rad/s"),
        ]
    elif isinstance(body, KitTrees) and body.kits[0]:
        _unused(settings, "a body that evolved as its kit", "scale", "servo")
        kit, scale = body.kits[0], 1.0
        notes = ["It evolved as this very kit, printed solid, with this servo's torque and speed."]
    else:
        assert isinstance(body, Linkage | LimbTrees)
        tree = from_linkage(body, FRICTION) if isinstance(body, Linkage) else body.trees[0]
        kit, scale = kits.fitted_kit(tree, settings)
        notes = [
            "Each part is moved along its joint's axis, to clear its servo, so the kit is only "
            "like the body that was simulated.",
            *kits.servo_notes(kit, tree, scale, speeds, settings),
        ]
    servos = sum(len(piece.servos) for piece in kit.pieces)
    return kits.kit_job(
        kit,
        settings,
        [f"The scale is {scale:.3g}, and it takes {servos} servo{'s' * (servos != 1)}.", *notes],
    )


def _unused(settings: Print, what: str, *keys: str) -> None:
    if given := settings.model_fields_set & set(keys):
        raise UserError(f"print.{min(given)} means nothing for {what}. Leave it out.")


def _grams(figures: Figures, settings: Print) -> float:
    return figures.volume_mm3 * settings.density_kg_m3 * 1e-6


def _summary(plates: list[list[Part]], figures: Mapping[str, Figures], settings: Print) -> str:
    parts, own = [part for plate in plates for part in plate], figures.values()
    sizes = np.ptp([part.bounds for part in parts], axis=1)
    what = (
        f"{len(parts)} parts on {len(plates)} plate{'s' * (len(plates) > 1)}, the largest"
        if len(parts) > 1
        else "It is"
    )
    hanging = sum(f.overhang_mm2 for f in own) / sum(f.area_mm2 for f in own)
    return (
        f"{what} {in_words(sizes[sizes.prod(axis=1).argmax()])}. Printed solid, it weighs "
        f"{sum(_grams(f, settings) for f in own):,.1f} g. {hanging:.0%} of its surface overhangs "
        "by more than 45 degrees."
    )


def _parts_list(
    plates: list[list[Part]],
    labels: list[str],
    figures: Mapping[str, Figures],
    notes: list[str],
    settings: Print,
) -> str:
    rows = {
        labels.index(part.name)
        + 1: f"{part.name}: plate {number}, {in_words(np.ptp(part.bounds, axis=0))}, "
        f"{_grams(figures[part.name], settings):,.1f} g"
        for number, plate in enumerate(plates, 1)
        for part in plate
    }
    lines = [f"{number:3}. {rows[number]}" for number in sorted(rows)]
    fixing = (
        "Screw each servo into its pocket, with its own two screws. Put its one-armed horn on, "
        "with the servo and the joint both in the middle of their ranges, and glue the next "
        "part's pad onto it."
    )
    return "\n".join([*notes, "", *lines, "", fixing, ""])
