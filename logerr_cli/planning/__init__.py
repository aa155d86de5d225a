"""Decides how the input is to be read. It opens no file."""
