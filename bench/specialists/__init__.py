"""Loops from many fields, each raced against the tool that a specialist in that field would use.

`problems/` has the data and the plain programs. Each `with_LIBRARY.py` has a function `variants(name, *inputs)`,
which yields a label and a call for each way in which that library solves a problem. Only the call is timed, so a peer
may first put its data in the layout that suits it. It gives the plain program's results, in the same order.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

Array = Any
Arrays = Sequence[Array]
Call = Callable[[], Arrays]
Calls = Iterator[tuple[str, Call]]
