// What each event takes in energy and each part in area.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tilecast {

inline constexpr std::string_view kAssumption = "assumption";

struct Cost {
  double value = 0;
  std::string source = std::string(kAssumption);

  /// If present, the scaled model's figure is multiplied by it, and `value` is the flat table's.
  std::optional<double> times;
  /// Whether the user set `value`. One that differs from the flat table's counts as set anyway.
  bool is_stated = false;

  bool is_assumption() const { return source.starts_with(kAssumption); }
  bool operator==(const Cost& other) const {
    return value == other.value && source == other.source && times == other.times;
  }
};

enum class Priced : uint8_t {
  kCellReadPj,
  kDacPj,
  kAdcPj,
  kLanePj,
  kBufferBytePj,
  kHopBitPj,
  kHostBytePj,
  kCellWritePj,
  kTileIdleMw,
  kHostIdleMw,
  kCellUm2,
  kDacUm2,
  kAdcUm2,
  kLaneUm2,
  kBufferKibUm2,
  kRouterBitUm2,
  kTileUm2,
  kHostPortUm2,
  kAdderPj,
  kAddPj,
  kMultiplyPj,
  kLookupPj,
  kEntryBitPj,
  kControlShare,
  kTileClockMw,
  kTileLeakageMw,
  kHostLeakageMw,
  kAdderUm2,
  kWriterUm2,
  kMacPj,
  kMacUm2,
  kHostOpPj,
  kHostLaneUm2,
  kDieBitPj,
  kDiePortMw,
  kDiePortUm2,
};
inline constexpr size_t kPricedCount = static_cast<size_t>(Priced::kDiePortUm2) + 1;

struct CostEntry {
  std::string_view key;
  std::string_view help;
  /// In the flat table.
  double value;
  std::string_view source;
  /// The cost that covers this one too, in the flat table and wherever the user gives it.
  std::optional<Priced> part_of;
};

/// In the order of Priced.
const std::array<CostEntry, kPricedCount>& cost_entries();
inline const CostEntry& cost_entry(Priced item) { return cost_entries().at(static_cast<size_t>(item)); }

struct CostTable {
  std::array<Cost, kPricedCount> items;

  double operator[](Priced item) const { return items.at(static_cast<size_t>(item)).value; }
  const Cost& at(Priced item) const { return items.at(static_cast<size_t>(item)); }
  Cost& at(Priced item) { return items.at(static_cast<size_t>(item)); }
  /// Whether the user gave the figure itself, and not a factor for it.
  bool is_given(Priced item) const;
};

CostTable default_costs();

}  // namespace tilecast
