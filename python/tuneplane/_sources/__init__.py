"""Runs environments that were written for other frameworks, each in a Python environment of its own."""
