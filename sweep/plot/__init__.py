"""Figures of a study. Each function draws on the matplotlib axes `ax`, or on new ones, and returns
them.

The first argument is a store's path or URL, or a `Study`, which keeps what it has computed from one
figure to the next. Keyword arguments named after axes choose values, as in ``L=64`` or
``L=[16, 32]``, and ``T=`` may stand for ``beta=``. A grid given in T is drawn against T.
"""

from sweep.keywords import check_keywords_in
from sweep.plot.arrays import array, correlation, structure_factor
from sweep.plot.crystal import cell
from sweep.plot.diagnostics import autocorrelation, blocking, configuration, running_means, traces
from sweep.plot.disorder import equilibration, overlap_distribution, spread
from sweep.plot.fits import extrapolation, fit
from sweep.plot.grid import result, status, tau
from sweep.plot.histograms import histogram
from sweep.plot.ladders import flow, swap_rates
from sweep.plot.scaling import collapse, crossings
from sweep.plot.study import Study

__all__ = [
    "Study",
    "array",
    "autocorrelation",
    "blocking",
    "cell",
    "collapse",
    "configuration",
    "correlation",
    "crossings",
    "equilibration",
    "extrapolation",
    "fit",
    "flow",
    "histogram",
    "overlap_distribution",
    "result",
    "running_means",
    "spread",
    "status",
    "structure_factor",
    "swap_rates",
    "tau",
    "traces",
]

check_keywords_in(globals(), __all__)
