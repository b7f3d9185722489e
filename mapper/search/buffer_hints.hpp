#pragma once

#include "mapper/noc_mapper/noc_mapper.hpp"
#include "mapper/tile_mapper/cut_model.hpp"

namespace tilecast {

/// Changes the hints so that the next try comes nearer to `tile.buffer_kib`. False if there is no need.
/// Refuses a model that cannot fit, with the first `shortage` that any try had. `buffers` has an entry for
/// each stage.
bool improve_hints(BufferHints& hints, const Program& program, const std::vector<BufferNeeds>& buffers,
                   std::string& shortage);

}  // namespace tilecast
