// What an RTL team loads. docs/export.md describes each file.
#pragma once

#include "report/figures.hpp"
#include "report/file_sink.hpp"

namespace tilecast {

/// "units/2_0_1_0/".
std::string unit_folder(const TileKey& key);

/// Each unit's weights and constants, each router's table, and manifest.json.
void write_export(const Program& program, const FileSink& sink);

}  // namespace tilecast
