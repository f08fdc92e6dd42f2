"""One file for each HTTP API: how a request is written, and how its reply is read."""
