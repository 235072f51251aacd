"""Dask: where jobs run, and how they get there. It knows nothing of physics or stores."""
