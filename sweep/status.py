"""The statuses that let a point's numbers be quoted. docs/statistics.md explains them all."""

QUOTABLE = ("ok", "constant")
