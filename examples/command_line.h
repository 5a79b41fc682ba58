//===- command_line.h - Options and progress for the examples ---*- C++ -*-===//

#ifndef HOP_EXAMPLES_COMMAND_LINE_H
#define HOP_EXAMPLES_COMMAND_LINE_H

#include <charconv>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <unistd.h>

/// An optional file, and options of the form `--name value`.
class CommandLine {
public:
  using Options = std::map<std::string, std::string>;

  CommandLine(int argc, char **argv, Options defaults)
      : options(std::move(defaults)) {
    for (int i = 1; i < argc; ++i) {
      std::string word = argv[i];
      if (options.contains(word) && word.starts_with('-') && i + 1 < argc)
        options[word] = argv[++i];
      else if (options.contains("FILE") && !word.starts_with('-'))
        options["FILE"] = word;
      else
        throw std::runtime_error("cannot use '" + word + "'\n" + usage(*argv));
    }
  }

  const std::string &text(const std::string &name) const {
    return options.at(name);
  }

  int count(const std::string &name) const {
    const std::string &digits = text(name);
    const char *end = digits.data() + digits.size();
    int value = 0;
    if (std::from_chars(digits.data(), end, value).ptr != end || value < 1)
      throw std::runtime_error(name +
                               " expects a positive whole number, but "
                               "got '" +
                               digits + "'");
    return value;
  }

private:
  std::string usage(const std::string &program) const {
    std::string line = "usage: " + program;
    for (const auto &[name, value] : options)
      line.append(" [").append(name).append(
          name == "FILE" ? "" : " " + value) += ']';
    return line;
  }

  Options options;
};

/// Runs an example, and turns what it throws into a message and a status.
inline int runExample(int argc, char **argv, CommandLine::Options defaults,
                      void (*example)(const CommandLine &)) {
  try {
    example(CommandLine(argc, argv, std::move(defaults)));
    return 0;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

/// Redraws one line on a terminal, and prints ten lines anywhere else.
inline void showProgress(int done, int total, double loss, double seconds) {
  constexpr int kWidth = 30;
  bool isTerminal = isatty(STDOUT_FILENO) != 0;
  if (!isTerminal && 10L * done / total == 10L * (done - 1) / total)
    return;
  std::string bar(static_cast<size_t>(kWidth) * done / total, '#');
  std::printf("[%-*s] step %d/%d  loss %.4f  %.1f s %c", kWidth, bar.c_str(),
              done, total, loss, seconds,
              isTerminal && done < total ? '\r' : '\n');
  std::fflush(stdout);
}

#endif // HOP_EXAMPLES_COMMAND_LINE_H
