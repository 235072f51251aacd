"""The protocol of a model, a running bundle of its chains, and the built-in models."""
