"""Wires reading, preparing and scoring together, and decides where that runs."""
