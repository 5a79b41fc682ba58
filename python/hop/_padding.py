from ._structure import pad

__all__ = ["pad"]
