"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

import sweep


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Workflows = Annotated[list[Path], typer.Argument(metavar="WORKFLOW...", help="TOML files.")]
StoreArgument = Annotated[
    str, typer.Argument(metavar="STORE", help="A path or URL, or its workflow file.")
]
StoreOption = Annotated[
    str | None, option("Use this path or URL, not the workflow's.", metavar="S")
]
Workers = Annotated[int | None, option("Local processes; by default one per core.", metavar="N")]
Scheduler = Annotated[str | None, option("Use a running Dask scheduler.", metavar="ADDRESS")]
Cluster = Annotated[Path | None, option("Start the cluster in this TOML file.", metavar="FILE")]
Workflow = Annotated[str | None, option("Where a model of your own is named.", metavar="FILE")]
Accept = Annotated[
    bool, option("The model's code changed, but not its samples.", "--accept-code-change")
]
Provisional = Annotated[bool, option("Also show numbers that cannot be trusted.", "--provisional")]
Of = Annotated[
    str | None, option("What crosses: binder, xi, q_binder, q_xi or helicity.", metavar="RESULT")
]
Smallest = Annotated[
    float | None, option("The smallest size that the fit may use.", "--L-min", metavar="SIZE")
]
Omega = Annotated[
    float | None, option("The exponent of the leading correction to scaling.", metavar="X")
]
Csv = Annotated[bool, option("Print every variable as CSV.", "--csv")]
Json = Annotated[bool, option("Print JSON.", "--json")]
Latex = Annotated[bool, option("Print LaTeX, with each value as value(error).", "--latex")]


def study(store: str, workflow: str | None) -> dict[str, Any]:
    """A workflow file may stand for its store."""
    if store.endswith(".toml"):
        loaded = sweep.Workflow.load(store)
        return {"store": loaded.store, "workflow": loaded}
    return {"store": store, "workflow": workflow}
