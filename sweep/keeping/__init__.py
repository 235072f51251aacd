"""Keeping a study over time: joining stores, and dropping what is no longer wanted."""
