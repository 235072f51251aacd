"""Carrying a workflow out: planning, advancing chains, and reducing points."""
