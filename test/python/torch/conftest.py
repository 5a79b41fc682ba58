import importlib.util
from collections.abc import Iterator

import pytest

HAS_TORCH = importlib.util.find_spec("torch._dynamo") if importlib.util.find_spec("torch") else None


def pytest_collect_file() -> None:
    if not HAS_TORCH:
        pytest.skip("PyTorch is not installed")


@pytest.fixture(autouse=True)
def fresh_torch() -> Iterator[None]:
    """Each test compiles from nothing, in float64, and may not fall back unless it says so."""
    import warnings

    import torch

    import hop.torch

    torch.compiler.reset()
    torch.manual_seed(0)
    torch.set_num_threads(2)
    torch.set_default_dtype(torch.float64)
    with warnings.catch_warnings():
        warnings.simplefilter("error", hop.torch.FallbackWarning)
        warnings.simplefilter("error", hop.torch.SpecializationWarning)
        warnings.simplefilter("ignore", hop.torch.NoLoopWarning)
        yield
    torch.set_default_dtype(torch.float32)
