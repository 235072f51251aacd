"""Settling a store's ladders and blocks, and refusing a workflow that would change them.

A point's *company* is what its chains are coupled to: the other rungs of its ladder, and the other
realizations and replicas of its block. Samples depend on it, so it is settled when first written.
"""

import warnings
from dataclasses import replace

from sweep.errors import InputError
from sweep.models.ensembles import block_size
from sweep.store.manifest import Manifest, family
from sweep.study.coupled_trials import check_disorder_replays, check_tempering, start_is_fixed
from sweep.study.ladder_results import FLOW_LABELS
from sweep.study.trials import Trials
from sweep.text import label
from sweep.workflow.coupling import families
from sweep.workflow.definition import Workflow
from sweep.workflow.rehearsal import can_reweight
from sweep.workflow.user_models import is_built_in

_NEW_STORE = "to change it, use a new store"


def with_companies(manifest: Manifest, workflow: Workflow) -> Manifest:
    """The manifest with the workflow's ladders and blocks. Without seeds, it is a new store's."""
    model, request = workflow.model, workflow.request
    if manifest.seeds:
        _check_settings(manifest, workflow)
    if not (workflow.swap_every or request.realizations):
        return manifest
    ladders, blocks = dict(manifest.ladders), dict(manifest.blocks)
    betas = [float(beta) for beta in request.grid["beta"]] if workflow.swap_every else []
    for p in families(model, workflow.grids):
        others = {name: getattr(p, name) for name in request.grid if name != "beta"}
        if betas and not can_reweight(model, p):
            raise InputError(f"run.tempering: the model '{model.name}' has no hamiltonian here")
        if betas and ladders.setdefault(family(others), betas) != betas:
            at = f" at {label(others)}" * bool(others)
            raise InputError(f"grid.beta: the store has another ladder{at}; {_NEW_STORE}")
        if request.realizations:
            replicas = len(request.seeds) * len(request.starts)
            blocks.setdefault(family(others), block_size(model, p, max(len(betas), 1), replicas))
    if model.disorder:
        first = {name: along[0] for name, along in request.grid.items()}
        Trials(model).run(check_disorder_replays, workflow.fixed | first, request.starts[0])
    if request.realizations and len(request.starts) == 1:
        _check_only_start(workflow)
    if betas and manifest.code:
        _try_swaps(manifest, workflow, betas)
    return replace(manifest, swap_every=workflow.swap_every, ladders=ladders, blocks=blocks)


def flow_results(workflow: Workflow) -> dict[str, dict[str, str]]:
    """The labels of the results that tempering adds."""
    return FLOW_LABELS if workflow.swap_every else {}


def _check_only_start(workflow: Workflow) -> None:
    """Replicas that are stuck show it by staying apart, which takes that they begin apart."""
    model, (start,) = workflow.model, workflow.request.starts
    points = families(model, workflow.grids)
    ordered = [p for p in points if not (model.symmetric_bonds and model.symmetric_bonds(p))]
    if not ordered:
        return
    if is_built_in(model):
        fixed = start != "hot"
    else:
        fixed = bool(Trials(model).run(start_is_fixed, ordered[0]._asdict(), start))
    if fixed:
        raise InputError(
            f"grid.start: if all replicas begin in the same '{start}' state, no test can tell "
            "whether they are stuck there; add another start, or use a random one"
        )


def _try_swaps(manifest: Manifest, workflow: Workflow, betas: list[float]) -> None:
    """Try a user's model at the first point, and at each new value of an axis other than the size.

    A term that the hamiltonian lacks may well be 0 at the first point.
    """
    grid, trials = workflow.request.grid, Trials(workflow.model)
    first = {name: along[0] for name, along in grid.items()}
    points = [] if manifest.ladders else [first]
    for name in sorted(grid.keys() - {"beta", manifest.size}):
        known = manifest.axes[name] if manifest.ladders else grid[name][:1]
        points += [first | {name: value} for value in grid[name] if value not in known]
    for point in points:
        if not trials.run(
            check_tempering, workflow.fixed | point, workflow.request.starts[0], betas
        ):
            warnings.warn(
                f"the model's hamiltonian could not be tested at {label(point)}, as no short run "
                "settled there; tempering relies on it being the whole system's H",
                stacklevel=2,
            )


def _check_settings(manifest: Manifest, workflow: Workflow) -> None:
    request = workflow.request
    if bool(manifest.swap_every) != bool(workflow.swap_every):
        has = "with" if manifest.swap_every else "without"
        raise InputError(f"run.tempering: the store was run {has} it; {_NEW_STORE}")
    if manifest.swap_every != workflow.swap_every:
        raise InputError(f"run.swap_every: the store has {manifest.swap_every}; {_NEW_STORE}")
    if bool(manifest.blocks) != bool(request.realizations):
        has = "has" if manifest.blocks else "has no"
        raise InputError(f"grid.realizations: the store {has} disorder; {_NEW_STORE}")
    if manifest.blocks and (manifest.seeds, manifest.starts) != (request.seeds, request.starts):
        raise InputError(
            "grid.seeds, grid.start: the replicas of a realization are settled; "
            "add realizations, or use a new store"
        )
