"""Crystals: their cells, bonds and wave vectors."""
