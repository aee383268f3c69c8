"""Playing a stock OpenEnv environment as a chat with tools, whether it is a remote service or a class hosted here.

``src/sdk/remote`` mirrors this for ``tp eval --model-url``, and a test holds the two together.
"""
