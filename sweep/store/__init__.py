"""The store: a Zarr v3 hierarchy, and the checkpoints that vouch for it. See docs/store.md."""
