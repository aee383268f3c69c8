"""The code sandbox's fork server. It runs inside the sandbox's image, and imports only the standard library."""
