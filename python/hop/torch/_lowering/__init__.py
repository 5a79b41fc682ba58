"""From Dynamo's nodes to a Hop function.

program   turns the nodes into a tree of loops, branches and straight-line code
aten      traces straight-line code down to functional core ATen ops
steps     runs that tree on Hop's traced arrays, by `_rules` and the rules for ops with bodies beside it
"""
