"""The prefixes of a store that are not Zarr."""

PRIVATE = "_sweep"  # everything that is not Zarr lies under this prefix
GATES = f"{PRIVATE}/tmp"
