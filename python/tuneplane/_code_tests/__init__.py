"""`builtin:tests` sends this package to the sandbox, where it runs a task's tests against a reply's code.

The tests and the reply's code run in two processes, which pass each other only plain data. The package imports nothing
else of Trainplane's, since the sandbox has only the standard library.
"""
