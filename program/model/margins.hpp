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
/// Flows come in bursts, so they begin to wait for each other on a link that is busy for this much of the
/// time.
inline constexpr double kCrowdedLinkUse = 0.5;

/// Beyond this, a link has no time to spare for the headers of packets that are not full.
inline constexpr double kLoosePacketUse = 0.7;
/// Buffers let a flow fall behind by this share of a frame's work of the others on its busiest link or tile.
inline constexpr double kRivalWait = 0.04;

/// A link out of a router whose port is nearly full is priced as this many more links. The port loses about
/// half of the cycles in which another flow wants the same link.
inline constexpr double kPressedToll = 16;

/// What waiting adds to the price of each byte on a link, whose load is that share of a crowded one's.
inline double crowding(double share) { return share * share * share * share; }

}  // namespace tilecast
