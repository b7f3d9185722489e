#include "sim/advice.hpp"

namespace tilecast {

BottleneckKind kind_of(Culprit::Part part) {
  using enum Culprit::Part;
  if (part == kCrossbar || part == kEngine || part == kVector) return BottleneckKind::kTile;
  if (part == kLink) return BottleneckKind::kLink;
  return part == kMemory ? BottleneckKind::kMemory : BottleneckKind::kHost;
}

std::string_view general_advice(Culprit::Part part) {
  using enum Culprit::Part;
  switch (part) {
    case kCrossbar: return "Give that layer more replicas, or make the crossbar's reads faster.";
    case kEngine: return "Give that layer more replicas, or the matrix engine more MACs.";
    case kVector: return "Give that layer more replicas, or the vector unit more lanes.";
    case kLink: return "Widen that link, or send less over it.";
    case kHostPort: return "Make the host's ports faster, or add to them.";
    case kHostWork: return "Make the host faster, or keep more of the model on the chip.";
    case kMemory: return "Make that memory faster, or move less to and from it.";
    case kWeightTransfer: return "Bring the weights faster, or let more frames share them.";
    case kWeightWrites: return "Write the weights faster, or let more frames share them.";
    case kNone: break;
  }
  return "";
}

}  // namespace tilecast
