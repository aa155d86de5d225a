"""Decides how the input is to be read. It reads no rows itself."""
