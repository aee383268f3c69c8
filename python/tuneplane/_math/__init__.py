"""The part of builtin:math that needs SymPy. The episode server runs this folder as it would a plugin."""
