"""Rolls the Python loops that Dynamo has unrolled back into scans.

    collecting   moves the writes of the steps' results out of the steps
    signatures   which nodes could be the same op in two steps
    repeats      where such nodes recur with a fixed period
    matching     whether those are the steps of a loop, with which carries and inputs
    joins        one op for the rows that the steps take or give one by one
    bodies       a step as a graph of its own
    escapes      which of the steps' values are used later
    scans        the scan that takes the steps' place
    leftovers    what PyTorch does instead, where there would still be a node for each step
    rolling      all of these in order, for the loops inside a body too

Only the one step in a body is ever traced, so the length of a loop costs a few passes over its nodes.
"""

from .rolling import roll_loops

__all__ = ["roll_loops"]
