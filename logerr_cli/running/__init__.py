"""Turns a query into lazy steps, and runs them: here, on a live stream or on Dask."""
