"""Gathers the names that the package has from NumPy, `jax.lax`, `jax.nn` and `jax.tree_util`."""

# ruff: noqa: F403
from . import (
    _abstract,
    _assembly,
    _config,
    _contractions,
    _creation,
    _devices,
    _in_dim,
    _matrices,
    _numerics,
    _reductions,
    _structure,
    nn,
    tree_util,
)
from ._abstract import *
from ._array import ARRAY_API_VERSIONS
from ._assembly import *
from ._config import *
from ._contractions import *
from ._creation import *
from ._devices import *
from ._in_dim import *
from ._matrices import *
from ._numerics import *
from ._reductions import *
from ._structure import *
from .nn import *
from .tree_util import *

__array_api_version__ = ARRAY_API_VERSIONS[-1]
__array_namespace_info__ = _devices.NamespaceInfo

__all__ = ["__array_api_version__", "__array_namespace_info__"]
__all__ += _abstract.__all__
__all__ += _assembly.__all__
__all__ += _config.__all__
__all__ += _contractions.__all__
__all__ += _creation.__all__
__all__ += _devices.__all__
__all__ += _in_dim.__all__
__all__ += _matrices.__all__
__all__ += _numerics.__all__
__all__ += _reductions.__all__
__all__ += _structure.__all__
__all__ += nn.__all__
__all__ += tree_util.__all__
