#include "program/measurements.hpp"

namespace tilecast {

Attachment attachment_at(MeshSize mesh, int32_t port) {
  return {mesh.position(port / kSides % mesh.routers()), static_cast<Side>(port % kSides)};
}

int64_t PortFlits::hops(MeshSize mesh) const {
  int64_t count = 0;
  for (int32_t port = 0; port < std::ssize(out); ++port) {
    const Attachment at = attachment_at(mesh, port);
    if (mesh.has_link(at.router, at.side)) count += out[port];
  }
  return count;
}

}  // namespace tilecast
