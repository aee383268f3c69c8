"""Plays someone's stock OpenEnv service through the same client as our own episode server."""
