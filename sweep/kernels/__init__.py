"""Compiled loops, and the tables that they read."""
