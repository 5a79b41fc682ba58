//===- char_rnn.cpp - Trains an LSTM to continue a text -------------------===//
//
//   char_rnn [FILE] [--target cpu|cuda] [--steps N] [--hidden N]
//
// The cell is a few lines of ordinary ops. One scan runs it over a batch of
// text for training, and another feeds it its own guesses to write a sample.
//
//===----------------------------------------------------------------------===//

#include "adam.h"

#include <cstring>
#include <fstream>
#include <random>

using hop::Array;
using hop::DType;
using hop::Tensor;

constexpr int64_t kBatch = 32, kWindow = 64, kSampleLength = 500;

/// The output and the memory of the cell.
using State = std::pair<Tensor, Tensor>;

struct Lstm {
  /// Takes its weights from the front of a function's arguments.
  explicit Lstm(const hop::Tensors &arguments)
      : embedding(arguments[0]), recurrent(arguments[1]), readout(arguments[2]),
        bias(arguments[3]) {}

  State start(int64_t batch) const {
    Tensor zero = hop::zeros({batch, recurrent.extent(0)}, DType::F32);
    return {zero, zero};
  }

  State step(const State &state, const Tensor &embedded) const {
    const auto &[h, c] = state;
    auto [input, forget, candidate, output] =
        hop::split<4>(embedded + matmul(h, recurrent), -1);
    Tensor memory = sigmoid(forget) * c + sigmoid(input) * tanh(candidate);
    return {sigmoid(output) * tanh(memory), memory};
  }

  Tensor logits(const Tensor &h) const { return matmul(h, readout) + bias; }

  Tensor embedding, recurrent, readout, bias;
};

/// The nats that the model needs for each next character of `text`, which is
/// `[time, batch]`.
static Tensor surprise(const Lstm &model, const Tensor &text) {
  Tensor seen = text[hop::Slice{.stop = -1}],
         next = text[hop::Slice{.start = 1}];
  auto [last, hs] = hop::scan(model.start(kBatch), model.embedding[seen],
                              [&](const State &state, const Tensor &x) {
                                State after = model.step(state, x);
                                return std::pair{after, after.first};
                              });
  Tensor guesses = logSoftmax(model.logits(hs));
  return -mean(takeAlongAxis(guesses, expandDims(next, -1), -1));
}

/// Writes one character for each row of `uniform`, a matrix of random numbers.
static Tensor write(const Lstm &model, const Tensor &first,
                    const Tensor &uniform) {
  constexpr double kTemperature = 0.7;
  auto step = [&](const std::pair<State, Tensor> &carry, const Tensor &noise) {
    State state = model.step(carry.first, model.embedding[carry.second]);
    // With Gumbel noise added, the largest logit is a fair draw.
    Tensor drawn =
        argmax(model.logits(state.first) / kTemperature - log(-log(noise)));
    return std::pair{std::pair{state, drawn}, drawn};
  };
  return hop::scan(std::pair{model.start(1), first}, uniform, step).second;
}

/// A text as positions in its own alphabet.
struct Corpus {
  std::vector<std::string> alphabet;
  std::vector<int32_t> text;
};

/// The bytes of the UTF-8 character at the front of `bytes`.
static size_t characterLength(std::string_view bytes) {
  size_t length = 1;
  while (length < std::min<size_t>(bytes.size(), 4) &&
         (bytes[0] & bytes[length] & 0x80) != 0 && (bytes[length] & 0x40) == 0)
    ++length;
  return length;
}

static Corpus readCorpus(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents;
  std::getline(file, contents, '\0');
  if (!file.eof() && !file)
    throw std::runtime_error("cannot read " + path + ": " + strerror(errno));
  if (!file.eof())
    throw std::runtime_error(path + " holds a zero byte: expected UTF-8 text");
  if (contents.empty())
    throw std::runtime_error(path + " is empty");

  Corpus corpus;
  std::map<std::string_view, int32_t> positions;
  for (std::string_view rest = contents; !rest.empty();) {
    std::string_view character = rest.substr(0, characterLength(rest));
    rest.remove_prefix(character.size());
    auto [entry, isNew] = positions.try_emplace(character, positions.size());
    if (isNew)
      corpus.alphabet.emplace_back(character);
    corpus.text.push_back(entry->second);
  }
  return corpus;
}

/// Windows at random places, which wrap around the end of the text.
static Array drawBatch(const Corpus &corpus, std::mt19937_64 &random) {
  Array batch = Array::uninitialized(hop::i32({kWindow + 1, kBatch}));
  std::span<int32_t> characters = batch.mutableValues<int32_t>();
  for (int64_t column = 0; column < kBatch; ++column) {
    size_t start = random() % corpus.text.size();
    for (int64_t t = 0; t <= kWindow; ++t)
      characters[t * kBatch + column] =
          corpus.text[(start + t) % corpus.text.size()];
  }
  return batch;
}

static Array drawUniform(hop::Shape shape, float low, float high,
                         std::mt19937_64 &random) {
  Array array = Array::uninitialized(hop::f32(std::move(shape)));
  std::uniform_real_distribution uniform(low, high);
  std::ranges::generate(array.mutableValues<float>(),
                        [&] { return uniform(random); });
  return array;
}

/// Traces `body` with the types of `weights` and then `others`.
static hop::Function traceWith(const Arrays &weights, const Arrays &others,
                               const hop::flat::Body &body) {
  std::vector<hop::Type> types;
  for (const Arrays &arrays : {weights, others})
    std::ranges::transform(arrays, std::back_inserter(types), &Array::type);
  return hop::flat::trace(body, types);
}

static void printSample(const Corpus &corpus, Arrays weights,
                        const hop::Target &target, std::mt19937_64 &random) {
  Arrays inputs{
      Array::scalar<int64_t>(corpus.text.front()),
      drawUniform({kSampleLength, std::ssize(corpus.alphabet)}, 0, 1, random)};
  hop::Function writer = traceWith(weights, inputs, [](const hop::Tensors &in) {
    return hop::Tensors{write(Lstm(in), in[4], in[5])};
  });
  weights.insert(weights.end(), inputs.begin(), inputs.end());
  Array sample = compile(writer, target).call(weights).front();
  for (int64_t character : sample.values<int64_t>())
    std::fputs(corpus.alphabet[character].c_str(), stdout);
  std::puts("");
}

static void trainAndSample(const CommandLine &options) {
  Corpus corpus = readCorpus(options.text("FILE"));
  hop::Target target = hop::Target::named(options.text("--target"));
  int64_t hidden = options.count("--hidden"),
          letters = std::ssize(corpus.alphabet);
  std::printf("Training on %s (%zu characters, %zu distinct), target %s\n",
              options.text("FILE").c_str(), corpus.text.size(),
              corpus.alphabet.size(), target.name().c_str());

  std::mt19937_64 random(options.count("--seed"));
  float bound = 1 / std::sqrt(static_cast<float>(hidden));
  Arrays weights{drawUniform({letters, 4 * hidden}, -1, 1, random),
                 drawUniform({hidden, 4 * hidden}, -bound, bound, random),
                 drawUniform({hidden, letters}, -bound, bound, random),
                 Array::zeros(hop::f32({letters}))};
  auto nextBatch = [&] { return Arrays{drawBatch(corpus, random)}; };
  hop::Function loss =
      traceWith(weights, nextBatch(), [](const hop::Tensors &in) {
        return hop::Tensors{surprise(Lstm(in), in[4])};
      });

  double nats =
      train(loss, weights, nextBatch,
            {.steps = options.count("--steps"), .rate = 0.02}, target);
  std::printf("Training loss: %.3f nats a character\n\nSample:\n", nats);
  printSample(corpus, weights, target, random);
}

int main(int argc, char **argv) {
  return runExample(argc, argv,
                    {{"FILE", "/usr/share/common-licenses/GPL-3"},
                     {"--target", "cpu"},
                     {"--steps", "500"},
                     {"--hidden", "128"},
                     {"--seed", "1"}},
                    trainAndSample);
}
