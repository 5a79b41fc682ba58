"""Models around `nn.RNN`, `nn.LSTM` and `nn.GRU`."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Labeller(nn.Module):
    """Scores some labels at each step."""

    def __init__(self, layers: nn.RNNBase, labels: int = 16) -> None:
        super().__init__()
        directions = 2 if layers.bidirectional else 1
        self.layers, self.scores = layers, nn.Linear(directions * (layers.proj_size or layers.hidden_size), labels)

    def forward(self, xs: Tensor, lengths: Tensor | None = None) -> Any:
        if lengths is None:
            return self.scores(self.layers(xs)[0])
        features, _ = self.layers(pack_padded_sequence(xs, lengths, enforce_sorted=False))
        return self.scores(pad_packed_sequence(features, total_length=len(xs))[0])


class LanguageModel(nn.Module):
    """Gives the cross-entropy of each word, given those before it."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.LSTM(width, width)
        self.decoder = nn.Linear(width, words)

    def forward(self, text: Tensor) -> Tensor:
        features, _ = self.lstm(self.embedding(text[:-1]))
        return functional.cross_entropy(self.decoder(features).flatten(0, 1), text[1:].flatten())
