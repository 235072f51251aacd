"""What the processes of `tests.forking` find imported."""

import gc

import numba
import pytest  # noqa: F401 (multiprocessing would import it in each, as part of the main script)
import scipy.linalg  # noqa: F401

import sweep.models.built_in
import sweep.study.driver  # noqa: F401
import tests.forking  # noqa: F401

numba.njit(lambda: None)()  # numba loads most of itself when it first compiles
gc.freeze()  # a collection would copy every page that the forks share
