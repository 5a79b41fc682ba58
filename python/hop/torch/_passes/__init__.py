"""Rewrites of Dynamo's graph, one to a module. `_backend` gives their order."""
