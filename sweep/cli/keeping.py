"""The commands that keep a study: merge and drop."""

from collections import defaultdict
from typing import Annotated, Any

import typer

import sweep
from sweep.cli.options import Cluster, Scheduler, StoreArgument, Workers, Workflow, option, study
from sweep.errors import InputError


def merge(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="STORE...", help="The stores to read, or their workflows."),
    ],
    store: Annotated[str, option("The store to fill: new, or existing.", metavar="S")],
    workflow: Workflow = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
) -> None:
    """Join stores of one study, and print the results. No chain counts twice."""
    from sweep.cli import output

    studies = [study(location, None) for location in (store, *sources)]
    target, *others = (one["store"] for one in studies)
    named = workflow or next((one["workflow"] for one in studies if one["workflow"]), None)
    where: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "cluster": cluster}
    raise typer.Exit(output.show_results(sweep.merge(others, target, workflow=named, **where)))


def drop(
    store: StoreArgument,
    conditions: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=VALUE]...",
            help="The points that meet all of these: beta=4.4 L=8. Repeat a name for more values.",
        ),
    ] = None,
    series: Annotated[
        bool, option("Delete only the series; keep the results.", "--series")
    ] = False,
    yes: Annotated[bool, option("Do not ask first.", "--yes")] = False,
) -> None:
    """Delete some points of a store, or only their series. It asks first."""
    from sweep.keeping.dropping import drop_where

    values = defaultdict(list)
    for condition in conditions or ():
        name, _, value = (part.strip() for part in condition.partition("="))
        if not (name and value):
            raise InputError(f"{condition}: expected a condition such as beta=4.4")
        values[name].append(value)
    drop_where(study(store, None)["store"], values, series, yes)
