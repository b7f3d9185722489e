// How much of a part's time the mapper counts on. The model leaves out waiting, and these stand in for it.
#pragma once

namespace tilecast {

/// A tile's port cannot be kept quite full, because its packets meet others on the way.
inline constexpr double kPortUse = 0.8;
/// Units that share a tile come to it in bursts, and wait for each other.
inline constexpr double kSharedTileUse = 0.85;
/// Partial sums get this much of a port, and the rest of its time is left to its other flows.
inline constexpr double kMergePortUse = 0.6;
/// A link that is nearly full already slows the flows that cross it.
inline constexpr double kLinkUse = 0.9;

}  // namespace tilecast
