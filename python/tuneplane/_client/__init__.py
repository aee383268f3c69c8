"""The parts of ``tuneplane.client``."""
