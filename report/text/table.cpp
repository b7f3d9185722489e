#include "report/text/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace tilecast {
namespace {

constexpr size_t kWidestCell = 44;

bool starts_character(char byte) { return (static_cast<uint8_t>(byte) & 0xc0) != 0x80; }
size_t width_of(const std::string& text) { return std::ranges::count_if(text, starts_character); }

}  // namespace

Table::Table(const std::vector<std::string>& headings) : rows_(1) {
  for (const std::string& heading : headings) {
    to_right_.push_back(heading.starts_with('>'));
    rows_[0].push_back(heading.substr(to_right_.back() ? 1 : 0));
  }
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(to_right_.size());
  for (size_t column = 0; column < cells.size(); ++column) {
    std::string& cell = cells[column] = printable(cells[column]);
    std::ranges::replace(cell, '\n', ' ');
    if (cell.size() <= kWidestCell || column + 1 == cells.size()) continue;
    cell = "..." + std::string(std::find_if(cell.end() - (kWidestCell - 3), cell.end(), starts_character),
                               cell.end());
  }
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::vector<size_t> widths(to_right_.size());
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  }
  std::string text;
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - width_of(row[column]), ' ');
      text += (to_right_[column] ? gap + row[column] : row[column] + gap) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string notes_text(const std::vector<std::string>& notes) {
  std::string text;
  for (const std::string& note : notes) text += "note: " + note + "\n";
  return text;
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string decibels_text(double decibels) {
  return decibels == HUGE_VAL ? "exact" : fmt::format("{:.1f} dB", decibels);
}

}  // namespace tilecast
