"""Whether a workflow's model is the one whose samples a store holds."""

from dataclasses import replace

from sweep.errors import InputError
from sweep.store.manifest import Manifest
from sweep.study.context import is_built_in
from sweep.workflow.definition import Workflow
from sweep.workflow.user_models import dynamics_digest

_NEW_STORE = "to change it, use a new store"


def with_model(manifest: Manifest, workflow: Workflow, accept_code_change: bool) -> Manifest:
    """The manifest with the identity of the workflow's model, or a refusal if that is another.

    A manifest without series is that of a new store, which takes any model.
    """
    model = workflow.model
    code = "" if is_built_in(model) else dynamics_digest(model)
    if model.name != manifest.model or (manifest.series and bool(code) != bool(manifest.code)):
        raise InputError(
            f"model.name: the store holds '{manifest.model}', not this '{model.name}'; {_NEW_STORE}"
        )
    if code and manifest.series and list(manifest.series) != list(workflow.series):
        raise InputError(
            f"model: the store has the series {', '.join(manifest.series)}; {_NEW_STORE}"
        )
    if manifest.series and code != manifest.code and not accept_code_change:
        raise InputError(
            "model: its code, or the version of Python, has changed since the store was written; "
            "use a new store or, if the samples are unaffected, --accept-code-change "
            "(accept_code_change=True)"
        )
    return replace(manifest, code=code)
