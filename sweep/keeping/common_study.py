"""The one study that several stores are parts of, or the reason why there is none."""

from collections.abc import Sequence
from dataclasses import replace

from sweep.analysis.reading_jobs import find_model
from sweep.errors import InputError
from sweep.execution import sandbox
from sweep.models.protocol import Model
from sweep.store.manifest import Manifest, at_family
from sweep.store.store import Store
from sweep.study.extension import labels, study_digest
from sweep.study.freed import check_same_results
from sweep.study.joining import ConflictError, appended, check_settings, joined
from sweep.study.reduction import code_version
from sweep.study.same_model import with_model
from sweep.version import __version__
from sweep.workflow.definition import Workflow
from sweep.workflow.printing import prints_to_stderr


@sandbox.closing()
@prints_to_stderr()
def common_study(
    stores: Sequence[Store], is_new: bool, workflow: Workflow | None
) -> tuple[Manifest, Model]:
    """A manifest with the settings and values of all the stores, and their model.

    Unless it `is_new`, it is the first store's, and keeps its identities and places. Its requests
    are yet to be decided.
    """
    manifest, model = _vouched(stores[0], workflow)
    for k, store in enumerate(stores[1:], 1):
        other, _ = _vouched(store, workflow)
        try:
            _check_same_study(manifest, other, model)
        except ConflictError as conflict:
            first = stores[0].files.location + " (with those after it)" * (k > 1)
            raise InputError(
                f"{conflict.key}: {store.files.location} cannot join {first}, "
                f"which {conflict.difference}"
            ) from None
        manifest = replace(
            joined(manifest, other),
            ladders=manifest.ladders | other.ladders,
            blocks=manifest.blocks | other.blocks,
        )
    if is_new:
        manifest = replace(manifest, chunk=max(store.manifest.chunk for store in stores))
        manifest = replace(
            manifest, study=study_digest(manifest), places={}, samples=1, generation=0
        )
    if workflow and manifest.code:
        results = manifest.results | {name: labels(one) for name, one in workflow.results.items()}
        manifest = replace(manifest, results=results, results_code=code_version(model))
    return replace(manifest, versions=appended(manifest.versions, [__version__])), model


def _vouched(store: Store, workflow: Workflow | None) -> tuple[Manifest, Model]:
    """A store's whole manifest and its model, once that is known to have made its samples."""
    manifest = store.manifest.whole
    try:
        model = find_model(store, workflow)
        check_same_results(manifest, model)
        if workflow:
            manifest = with_model(manifest, workflow, accept_code_change=False)
    except InputError as error:
        raise InputError(f"{store.files.location}: {error}") from None
    # An older store does not name the parameters that the model has gained since.
    fixed = {
        name: manifest.fixed.get(name, known.default)
        for name, known in model.parameters_for(manifest.fixed).items()
        if name not in manifest.axes
    }
    return replace(manifest, fixed=fixed), model


def _check_same_study(manifest: Manifest, other: Manifest, model: Model) -> None:
    if manifest.model != other.model:
        raise ConflictError("model.name", f"holds '{manifest.model}', not '{other.model}'")
    check_settings(manifest, other, model)
    for update, stream in other.streams.items():
        if manifest.streams.get(update, stream) != stream:
            raise ConflictError(
                "stream", f"has another version of the {update or model.name} sampler"
            )
    if bool(manifest.swap_every) != bool(other.swap_every):
        raise ConflictError(
            "run.tempering", f"was run {'with' if manifest.swap_every else 'without'} it"
        )
    if manifest.swap_every != other.swap_every:
        raise ConflictError("run.swap_every", f"has {manifest.swap_every}, not {other.swap_every}")
    replicas = [(sorted(one.seeds), sorted(one.starts)) for one in (manifest, other)]
    if bool(manifest.blocks) != bool(other.blocks):
        raise ConflictError("grid.realizations", f"has {'' if manifest.blocks else 'no '}disorder")
    if manifest.blocks and replicas[0] != replicas[1]:
        raise ConflictError("grid.seeds, grid.start", "has other replicas of each realization")
    for family, ladder in other.ladders.items():
        if manifest.ladders.get(family, ladder) != ladder:
            raise ConflictError("grid.beta", f"has another ladder{at_family(family)}")
    for family, size in other.blocks.items():
        if (ours := manifest.blocks.get(family, size)) != size:
            raise ConflictError(
                "blocks", f"has {ours} realizations in each{at_family(family)}, not {size}"
            )
