"""The loops that `with_numba.py` compiles. Each module solves the problems of its namesake in `problems/`."""
