// What each event takes in energy and each part in area.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tilecast {

inline constexpr std::string_view kAssumption = "assumption";

struct Cost {
  double value = 0;
  std::string source = std::string(kAssumption);

  bool is_assumption() const { return source.starts_with(kAssumption); }
  bool operator==(const Cost&) const = default;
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
};
inline constexpr size_t kPricedCount = static_cast<size_t>(Priced::kHostPortUm2) + 1;

struct CostEntry {
  std::string_view key;
  std::string_view help;
  double value;
  std::string_view source;
};

/// In the order of Priced.
const std::array<CostEntry, kPricedCount>& cost_entries();

struct CostTable {
  std::array<Cost, kPricedCount> items;

  double operator[](Priced item) const { return items.at(static_cast<size_t>(item)).value; }
};

CostTable default_costs();

}  // namespace tilecast
