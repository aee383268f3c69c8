"""`builtin:tests` copies this folder into the grading container, where every Python that the tests start loads it.

It stops the policy's code from ending the tests early with status 0, and its new files from standing in for installed
modules. It runs on the image's own Python, and imports nothing else of Trainplane's.
"""
