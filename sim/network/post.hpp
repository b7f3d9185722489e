#pragma once

#include "sim/network/state.hpp"

namespace tilecast::mesh {

/// Puts flits and credits on their way. Each is written to both of the lists that it may belong in, and only
/// one of those grows.
class Post {
 public:
  Post(const CycleSlots& slots, size_t most)
      : slots_(slots),
        arrivals_(slots.arrivals->open(most)),
        ejections_(slots.ejections->open(most)),
        credits_(slots.credits->open(most)),
        source_credits_(slots.source_credits->open(most)) {}
  Post(const Post&) = delete;
  ~Post() {
    slots_.arrivals->close(arrivals_);
    slots_.ejections->close(ejections_);
    slots_.credits->close(credits_);
    slots_.source_credits->close(source_credits_);
  }

  void send_flit(Channel* out, const RunningLink& link) {
    const size_t ejects = link.ejects ? 1 : 0;
    *arrivals_ = *ejections_ = out;
    arrivals_ += 1 - ejects;
    ejections_ += ejects;
  }
  /// `count` is 0 or 1.
  void send_credit(Channel* in, const RunningLink& link, size_t count) {
    const size_t to_source = count & static_cast<size_t>(link.injects);
    *credits_ = *source_credits_ = in;
    credits_ += count - to_source;
    source_credits_ += to_source;
  }

 private:
  const CycleSlots& slots_;
  Channel** arrivals_;
  Channel** ejections_;
  Channel** credits_;
  Channel** source_credits_;
};

}  // namespace tilecast::mesh
