"""The suite `torch`: PyTorch models as people write them, for `torch.compile(backend="hop")`."""
