//===- series.h - Reads one column of a table of numbers --------*- C++ -*-===//

#ifndef HOP_EXAMPLES_SERIES_H
#define HOP_EXAMPLES_SERIES_H

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

/// A text file in UTF-8, whose cells are parted by tabs, semicolons, commas,
/// bars or spaces. It may have titles, a header, quotes, and comments after
/// `#`.
class Table {
public:
  Table(std::string path, char decimal)
      : path(std::move(path)), decimal(decimal) {
    std::ifstream file(this->path, std::ios::binary);
    std::string text;
    std::getline(file, text, '\0');
    if (file.bad() || !file.is_open())
      throw std::runtime_error("cannot read " + this->path);
    if (!file.eof())
      throw std::runtime_error(this->path +
                               " is not plain text; save it as CSV in UTF-8");
    if (text.starts_with("\xEF\xBB\xBF"))
      text.erase(0, 3);
    // The delimiter is the first that parts most rows. The last parts none.
    for (char delimiter : {'\t', ';', '|', ',', ' ', '\0'}) {
      if (delimiter == decimal || width > 1)
        continue;
      rows = parse(text, delimiter);
      std::map<size_t, size_t> counts;
      for (const Row &row : rows) {
        if (++counts[row.cells.size()] >= counts[width])
          width = row.cells.size();
      }
    }
  }

  struct Column {
    std::string name;
    /// NaN stands for a value that is missing.
    std::vector<double> values;
  };

  /// `wanted` is a name, a number from 1, or empty if only one column can be
  /// meant.
  Column readColumn(const std::string &wanted) const {
    auto first = std::ranges::find_if(rows, [&](const Row &row) {
      return row.cells.size() == width &&
             std::ranges::any_of(row.cells, looksNumeric);
    });
    if (first == rows.end())
      throw std::runtime_error(path + " has no numbers");
    std::span data(first, rows.end());
    for (const Row &row : data) {
      if (row.cells.size() != width)
        fail(row, "expected " + std::to_string(width) + " cells, but got " +
                      std::to_string(row.cells.size()) +
                      "; start a line with # to skip it");
      if (isAmong(row.cells.front(),
                  {"total", "totals", "grand total", "sum", "mean", "average"}))
        fail(row, "'" + row.cells.front() +
                      "' is no measurement; start a line with # to skip it");
    }
    std::vector<std::string> names;
    if (first != rows.begin() && first[-1].cells.size() == width)
      names = first[-1].cells;
    size_t column = findColumn(wanted, names, data);
    Column result{names.empty() ? "column " + std::to_string(column + 1)
                                : names[column],
                  {}};
    for (const Row &row : data)
      result.values.push_back(toNumber(row, row.cells[column]));
    return result;
  }

private:
  struct Row {
    int line;
    std::vector<std::string> cells;
  };

  /// It may yet be one that `toNumber` refuses, which must not pass for a name.
  static bool looksNumeric(const std::string &cell) {
    auto isDigit = [](unsigned char letter) { return std::isdigit(letter); };
    auto isOfWord = [](unsigned char letter) {
      return std::isalpha(letter) && std::tolower(letter) != 'e';
    };
    return std::ranges::any_of(cell, isDigit) &&
           std::ranges::none_of(cell, isOfWord);
  }

  static bool isAmong(std::string cell,
                      std::initializer_list<const char *> words) {
    for (char &letter : cell)
      letter =
          static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return std::find(words.begin(), words.end(), cell) != words.end();
  }

  static std::string trim(const std::string &text) {
    size_t start = text.find_first_not_of(" \t");
    return start == std::string::npos
               ? ""
               : text.substr(start, text.find_last_not_of(" \t") + 1 - start);
  }

  /// Leaves out the rows that are blank or comments.
  static std::vector<Row> parse(const std::string &text, char delimiter) {
    std::vector<Row> rows;
    Row row{1, {""}};
    int line = 1;
    bool isQuoted = false;
    for (size_t i = 0; i <= text.size(); ++i) {
      char letter = i < text.size() ? text[i] : '\n';
      if (letter == '\r' && text[i + 1] == '\n')
        continue;
      bool endsLine = letter == '\n' || letter == '\r';
      bool isComment = row.cells.front().starts_with('#') &&
                       !row.cells.front().starts_with("#N/A");
      line += endsLine ? 1 : 0;
      if (letter == '"' && !isComment &&
          (isQuoted || trim(row.cells.back()).empty() || text[i - 1] == '"')) {
        isQuoted = !isQuoted;
      } else if (endsLine && (!isQuoted || i == text.size())) {
        std::ranges::transform(row.cells, row.cells.begin(), trim);
        if (delimiter == ' ' && row.cells.back().empty())
          row.cells.pop_back();
        if (!isComment && !std::ranges::all_of(row.cells, &std::string::empty))
          rows.push_back(row);
        row = {line, {""}};
      } else if (letter != delimiter || isQuoted) {
        row.cells.back() += letter;
      } else if (delimiter != ' ' || !row.cells.back().empty()) {
        row.cells.emplace_back();
      }
    }
    return rows;
  }

  /// Whether a column has numbers that are not all in order, as times would be.
  static bool holdsReadings(std::span<const Row> data, size_t column) {
    std::vector<double> leading;
    for (const Row &row : data) {
      if (looksNumeric(row.cells[column]))
        leading.push_back(std::strtod(row.cells[column].c_str(), nullptr));
    }
    return !std::ranges::is_sorted(leading) &&
           !std::ranges::is_sorted(leading, std::greater());
  }

  size_t findColumn(const std::string &wanted,
                    const std::vector<std::string> &names,
                    std::span<const Row> data) const {
    std::vector<size_t> matches;
    for (size_t i = 0; i < width; ++i) {
      // Without names, two columns may be the two parts of one number.
      if (wanted.empty()
              ? width == 1 || (!names.empty() && holdsReadings(data, i))
              : wanted == std::to_string(i + 1) ||
                    (!names.empty() && wanted == names[i]))
        matches.push_back(i);
    }
    if (matches.size() == 1)
      return matches.front();
    throw std::runtime_error(
        path + " has " + std::to_string(width) + " columns" +
        (names.empty() ? " without names" : "") +
        (wanted.empty() ? "" : ", and not exactly one is '" + wanted + "'") +
        "; choose one with --column" +
        (names.empty() ? ", or pass --decimal , if commas mark fractions"
                       : ""));
  }

  double toNumber(const Row &row, const std::string &cell) const {
    if (isAmong(cell, {"", "-", "na", "nan", "n/a", "#n/a", "null", "none"}))
      return NAN;
    std::string digits = cell.substr(cell.starts_with('+') ? 1 : 0);
    bool hasOtherMark =
        digits.find(decimal == '.' ? ',' : '.') != std::string::npos;
    std::ranges::replace(digits, decimal, '.');
    double value = 0;
    auto [end, status] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (hasOtherMark || status != std::errc() || *end != '\0' ||
        !std::isfinite(value))
      fail(row, "expected a plain number, but got '" + cell + "'" +
                    (hasOtherMark ? "; remove any marks of thousands, and give "
                                    "the mark of fractions with --decimal"
                                  : ""));
    return value;
  }

  [[noreturn]] void fail(const Row &row, const std::string &message) const {
    throw std::runtime_error(path + ":" + std::to_string(row.line) + ": " +
                             message);
  }

  std::string path;
  char decimal;
  std::vector<Row> rows;
  /// The number of cells that most rows have.
  size_t width = 0;
};

#endif // HOP_EXAMPLES_SERIES_H
