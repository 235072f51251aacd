"""The commands. Each imports what it needs when it runs, so that ``--help`` is quick."""

import atexit
import gc
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

import sweep
from sweep.cli import keeping
from sweep.cli.options import (
    Accept,
    Cluster,
    Csv,
    Json,
    Latex,
    Of,
    Omega,
    Provisional,
    Scheduler,
    Smallest,
    StoreArgument,
    StoreOption,
    Workers,
    Workflow,
    Workflows,
    option,
    study,
)
from sweep.cli.signals import Signals
from sweep.errors import DamageError, InputError, SweepError, UnavailableError

app = typer.Typer(
    help="Monte Carlo parameter sweeps with honest error bars.",
    epilog="Exit status: 0 done; 1 failed; 2 bad input; 3 done, but an estimate is lacking; "
    "75 the store is out of reach, so try again later.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _top(version: Annotated[bool, option("Show the version.", "--version")] = False) -> None:
    if version:
        print(f"sweep {sweep.__version__}")
        raise typer.Exit


@app.command()
def run(
    workflows: Workflows,
    store: StoreOption = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
    accept_code_change: Accept = False,
) -> None:
    """Run, resume or extend a study, and print its results."""
    from sweep.execution.where import compute_on
    from sweep.study.plan import make_plan
    from sweep.study.run import by_store, execute

    groups = by_store(workflows, store)
    with compute_on(None, workers, scheduler, cluster) as where:
        plans = [
            make_plan(group, location, accept_code_change) for location, group in groups.items()
        ]
        found = [(execute(one, where), one.asked()) for one in plans]

    from sweep.cli import output

    raise typer.Exit(max([output.show_results(results, only=asked) for results, asked in found]))


@app.command()
def plan(
    workflows: Workflows, store: StoreOption = None, accept_code_change: Accept = False
) -> None:
    """Count the chains, CPU time and bytes of a run, and write nothing."""
    from sweep.study.run import by_store

    for location, group in by_store(workflows, store).items():
        print(sweep.plan(group, location, accept_code_change=accept_code_change))


@app.command()
def status(store: StoreArgument) -> None:
    """Show how far each point has come."""
    from sweep.cli import output

    output.show_progress(study(store, None)["store"])


@app.command()
def results(
    store: StoreArgument,
    csv: Csv = False,
    json: Json = False,
    latex: Latex = False,
    column: Annotated[
        list[str] | None, option("Only this result; give it again for more.", metavar="RESULT")
    ] = None,
    provisional: Provisional = False,
    workflow: Workflow = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
) -> None:
    """Print a store's results."""
    from sweep.cli import output

    form = _form(csv=csv, json=json, latex=latex)
    where: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "cluster": cluster}
    found = sweep.open_results(provisional=provisional, **study(store, workflow), **where)
    raise typer.Exit(output.show_results(found, form, column))


@app.command()
def reduce(
    store: StoreArgument,
    discard: Annotated[str | None, option("Sweeps to cut, or auto.", metavar="N")] = None,
    start: Annotated[str | None, option("Use only this start.", metavar="S")] = None,
    workflow: Workflow = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
) -> None:
    """Reduce the stored samples again, and replace the results."""
    from sweep.cli import output

    where: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "cluster": cluster}
    found = sweep.reduce(discard=discard, start=start, **study(store, workflow), **where)
    raise typer.Exit(output.show_results(found))


@app.command()
def critical(
    store: StoreArgument,
    of: Of = None,
    L_min: Smallest = None,
    omega: Omega = None,
    sizes: Annotated[
        list[float] | None, option("Use only these sizes: -L 4 -L 8.", "-L", metavar="SIZE")
    ] = None,
    csv: Csv = False,
    json: Json = False,
    latex: Latex = False,
    workflow: Workflow = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
) -> None:
    """Find the kind of transition, where it is, and its exponents."""
    from sweep.cli import output

    form = _form(csv=csv, json=json, latex=latex)
    where: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "cluster": cluster}
    found = sweep.critical(
        of=of, L_min=L_min, omega=omega, L=sizes or None, **study(store, workflow), **where
    )
    raise typer.Exit(output.show_critical(found, form))


@app.command()
def report(
    store: StoreArgument,
    output: Annotated[
        Path | None, option("By default, the store's name with .html.", "--output", "-o")
    ] = None,
    of: Of = None,
    L_min: Smallest = None,
    omega: Omega = None,
    workflow: Workflow = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    cluster: Cluster = None,
) -> None:
    """Write one HTML page with the figures of a study."""
    where: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "cluster": cluster}
    print(
        sweep.report(
            output=output, of=of, L_min=L_min, omega=omega, **study(store, workflow), **where
        )
    )


@app.command()
def analyze(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Text columns or .npy arrays: one run's chains."),
    ],
    column: Annotated[
        list[str] | None, option("Only this column, by name or number from 1.", metavar="C")
    ] = None,
    discard: Annotated[str, option("Samples to cut, or auto.", metavar="N")] = "auto",
    separator: Annotated[
        str | None, option("What parts columns, if it is ambiguous.", metavar="space|tab|,|;")
    ] = None,
    decimal: Annotated[
        str | None, option("The decimal mark, if it is ambiguous.", metavar=".|,")
    ] = None,
    provisional: Provisional = False,
    json: Json = False,
) -> None:
    """Estimate the mean, error and autocorrelation time of any series."""
    from sweep.cli import output
    from sweep.cli.analyze import analyze_files

    found = analyze_files(files, column or (), separator, decimal, discard, provisional)
    raise typer.Exit(output.show_analyses(found, json))


def _form(**flags: bool) -> str:
    """The form of output that was asked for."""
    if len(asked := [name for name, is_set in flags.items() if is_set]) > 1:
        raise InputError(f"--{', --'.join(asked)}: give only one of them")
    return asked[0] if asked else "text"


app.command()(keeping.merge)
app.command()(keeping.drop)


def main() -> NoReturn:
    """Run a command, and turn failures and signals into a short message and an exit status."""
    signals = Signals()
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    gc.set_threshold(100_000)  # for a quicker start
    atexit.register(gc.freeze)  # and end: Python would spend half a second looking for garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are too small to gain
    try:
        app(prog_name="sweep")
    except (SweepError, OSError) as error:
        remedy = "; run the workflow again to recompute it" * (
            isinstance(error, DamageError) and "its manifest" not in str(error)
        )
        print(f"error: {error}{remedy}", file=sys.stderr)
        if isinstance(error, UnavailableError):
            sys.exit(75)  # EX_TEMPFAIL, by which a batch script knows to try again
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        signals.exit_if_received()
    sys.exit(0)
