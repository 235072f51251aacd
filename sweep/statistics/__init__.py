"""Estimators on bare arrays. They know nothing of models, stores or Dask."""
