#pragma once

#include <string>
#include <vector>

namespace tilecast {

/// Text in columns, for a terminal.
class Table {
 public:
  /// A heading that starts with '>' is that of a column aligned to the right.
  explicit Table(const std::vector<std::string>& headings);

  /// A long cell keeps its end, which is where the names of nodes differ.
  void add(std::vector<std::string> cells);
  std::string text() const;

 private:
  std::vector<bool> to_right_;
  std::vector<std::vector<std::string>> rows_;
};

/// "note: ..." on a line for each.
std::string notes_text(const std::vector<std::string>& notes);
/// "31.4 dB", or "exact".
std::string decibels_text(double decibels);
/// 0.314 as "31%".
std::string percent(double share);

}  // namespace tilecast
