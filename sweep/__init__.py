"""Monte Carlo parameter sweeps with honest error bars.

Each name is imported when it is first used, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from sweep.errors import DamageError, InputError, SweepError
from sweep.version import __version__

if TYPE_CHECKING:
    from sweep import acceptance, exact, plot, testing
    from sweep.acceptance import accept
    from sweep.analysis.bonds import couplings
    from sweep.analysis.critical_point import critical, crossings
    from sweep.analysis.deriving import derive
    from sweep.analysis.distributions import histogram
    from sweep.analysis.opening import (
        open_arrays,
        open_configurations,
        open_diagnostics,
        open_progress,
        open_realizations,
        open_results,
        open_series,
    )
    from sweep.analysis.reducing import reduce
    from sweep.analysis.reweighting import reweight
    from sweep.analysis.tables import table
    from sweep.keeping.dropping import drop
    from sweep.keeping.merging import merge
    from sweep.models.protocol import Model, Parameter, Result, Series
    from sweep.plot.report import report
    from sweep.statistics.series import analyze
    from sweep.study.run import plan, run
    from sweep.workflow.definition import Workflow

_HOMES = {
    "acceptance": "accept",
    "analysis.bonds": "couplings",
    "analysis.critical_point": "critical crossings",
    "analysis.deriving": "derive",
    "analysis.distributions": "histogram",
    "analysis.reweighting": "reweight",
    "analysis.tables": "table",
    "keeping.dropping": "drop",
    "keeping.merging": "merge",
    "models.protocol": "Model Parameter Result Series",
    "plot.report": "report",
    "statistics.series": "analyze",
    "analysis.opening": (
        "open_arrays open_configurations open_diagnostics open_progress "
        "open_realizations open_results open_series"
    ),
    "analysis.reducing": "reduce",
    "study.run": "plan run",
    "workflow.definition": "Workflow",
}

__all__ = [
    "DamageError",
    "InputError",
    "Model",
    "Parameter",
    "Result",
    "Series",
    "SweepError",
    "Workflow",
    "__version__",
    "accept",
    "acceptance",
    "analyze",
    "couplings",
    "critical",
    "crossings",
    "derive",
    "drop",
    "exact",
    "histogram",
    "merge",
    "open_arrays",
    "open_configurations",
    "open_diagnostics",
    "open_progress",
    "open_realizations",
    "open_results",
    "open_series",
    "plan",
    "plot",
    "reduce",
    "report",
    "reweight",
    "run",
    "table",
    "testing",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            from sweep.keywords import with_checked_keywords

            found = getattr(importlib.import_module(f"sweep.{home}"), name)
            # numba knows `accept` by its identity, and a model's loop should not pay for a check.
            return found if name == "accept" else with_checked_keywords(found, __name__)
    if name in __all__:
        return importlib.import_module(f"sweep.{name}")
    raise AttributeError(f"module 'sweep' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
