"""Tests. Those under services/ need what .ci/services starts."""

import os

# Before numpy loads: BLAS threads would spin on the cores that the other tests need.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
