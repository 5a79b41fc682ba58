"""Models that choose tags or words."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.loops import scan, while_loop, writable

PADDING, END = 0, 1


class Crf(nn.Module):
    """The loss of a linear-chain conditional random field, and its Viterbi paths."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.opening, self.transitions = nn.Parameter(torch.randn(tags)), nn.Parameter(torch.randn(tags, tags))

    def forward(self, emissions: Tensor, tags: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        def add_paths(scores: Tensor, emission: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
            longer = (scores[..., None] + self.transitions).logsumexp(dim=1) + emission
            return longer.where(present[:, None], scores), present

        def choose_paths(scores: Tensor, emission: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
            best, origins = (scores[..., None] + self.transitions).max(dim=1)
            same = torch.arange(len(self.opening))
            return (best + emission).where(present[:, None], scores), origins.where(present[:, None], same)

        def retrace(tag: Tensor, origins: Tensor) -> tuple[Tensor, Tensor]:
            tag = origins.gather(1, tag[:, None])[:, 0]
            return tag, tag

        start = self.opening + emissions[0]
        moves = torch.cat([self.opening[tags[:1]], self.transitions[tags[:-1], tags[1:]]])
        truth = ((moves + emissions.gather(2, tags[..., None])[..., 0]) * present).sum(dim=0)
        loss = (scan(add_paths, start, emissions[1:], present[1:])[0].logsumexp(dim=1) - truth).mean()
        with torch.no_grad():
            scores, origins = scan(choose_paths, start, emissions[1:], present[1:])
            return loss, scan(retrace, scores.argmax(dim=1), origins.flip(0))[1].flip(0)


class Translator(nn.Module):
    """An encoder and a decoder with additive attention and dropout. At some steps the decoder reads its own guess."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width, padding_idx=PADDING)
        self.encoder, self.decoder = nn.GRUCell(width, width), nn.GRUCell(2 * width, width)
        self.keys, self.queries = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.relevance = nn.Linear(width, 1, bias=False)
        self.dropout, self.scores = nn.Dropout(0.2), nn.Linear(2 * width, words)

    def forward(self, source: Tensor, target: Tensor, is_taught: Tensor) -> Tensor:
        def encode(state: Tensor, word: Tensor) -> tuple[Tensor, Tensor]:
            state = self.encoder(word, state)
            return state, state

        def decode(carry: tuple[Tensor, Tensor], truth: Tensor, is_taught: Tensor) -> tuple[Any, Tensor]:
            state, word = carry
            relevance = self.relevance((keys + self.queries(state)).tanh())[..., 0]
            attention = relevance.masked_fill(source == PADDING, -torch.inf).softmax(dim=0)
            context = torch.einsum("sb,sbw->bw", attention, annotations)
            state = self.decoder(torch.cat([self.embedding(word), context], dim=1), state)
            scores = self.scores(torch.cat([self.dropout(state), context], dim=1))
            return (state, truth.where(is_taught, scores.argmax(dim=1))), scores

        embedded = self.embedding(source)
        summary, annotations = scan(encode, torch.zeros_like(embedded[0]), embedded)
        keys = self.keys(annotations)
        _, scores = scan(decode, (summary, torch.full_like(target[0], END)), target, is_taught)
        return functional.cross_entropy(scores.flatten(0, 1), target.flatten(), ignore_index=PADDING)


class GreedyDecoder(nn.Module):
    """Attends to a cache of its past states, and takes the likeliest word until every row has ended."""

    def __init__(self, words: int, width: int, limit: int) -> None:
        super().__init__()
        self.embedding, self.cell = nn.Embedding(words, width), nn.GRUCell(width, width)
        self.scores, self.limit = nn.Linear(width, words), limit

    def forward(self, state: Tensor) -> Any:
        def goes_on(t: Tensor, state: Tensor, word: Tensor, cache: Tensor, text: Tensor) -> Tensor:
            return (t < self.limit) & (word != END).any()

        def step(t: Tensor, state: Tensor, word: Tensor, cache: Tensor, text: Tensor) -> tuple[Tensor, ...]:
            cache = writable(cache).index_copy_(1, t[None], state[:, None])
            is_filled = (torch.arange(self.limit) <= t)[None]
            context = functional.scaled_dot_product_attention(state[:, None], cache, cache, is_filled)
            state = self.cell(self.embedding(word), context[:, 0])
            word = self.scores(state).argmax(dim=1).masked_fill(word == END, END)
            return t + 1, state, word, cache, writable(text).index_copy_(1, t[None], word[:, None])

        batch, width = state.shape
        word, text = torch.zeros(batch, dtype=torch.long), torch.zeros(batch, self.limit, dtype=torch.long)
        cache = state.new_zeros(batch, self.limit, width)
        _, state, _, _, text = while_loop(goes_on, step, torch.zeros((), dtype=torch.long), state, word, cache, text)
        return state, text
