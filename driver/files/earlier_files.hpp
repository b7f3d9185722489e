// The files that earlier commands left in a folder. A name alone is never enough to take one for ours: a
// record of ours must list it, or it must start as ours do.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tilecast {

/// Each list has paths from the folder.
using FileNames = std::vector<std::string>;

/// result.json, the outputs that it lists, and traces; and the report, if it is of that simulation.
FileNames earlier_results(const std::filesystem::path& folder);
/// The program, mapping.json, the report, the graphs and what is in export/.
FileNames earlier_mapping(const std::filesystem::path& folder);
FileNames earlier_graphs(const std::filesystem::path& folder);
/// `folder` is the export's own.
FileNames earlier_export(const std::filesystem::path& folder);
/// noc.svg, if noc.json shows that it was written.
FileNames earlier_traffic_plot(const std::filesystem::path& folder);
/// What killed processes had begun, in the folder and in those below it that results go to.
FileNames abandoned_parts(const std::filesystem::path& folder);

}  // namespace tilecast
