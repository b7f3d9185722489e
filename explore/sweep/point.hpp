// One point of a sweep, here or on another machine.
#pragma once

#include "driver/commands.hpp"
#include "driver/files/result_folder.hpp"
#include "report/sweep_row.hpp"

namespace tilecast {

/// Runs `work`. Whatever it throws, but an interruption, becomes the result's error.
PointResult catching(const std::function<PointResult()>& work);

/// As `run` would, but with no file left. Outputs pass through the folder `scratch`.
PointResult run_point(const Request& request, const Workload& workload, const Arch& arch, Cache& cache,
                      const std::filesystem::path& scratch);

/// Writes all that another machine needs of a model: converted, and with its frames as it is given them.
/// Gives the start of a task for `point_task`.
std::string write_bundle(ResultFolder& folder, const std::string& prefix, const Request& request,
                         const Workload& workload);
/// What `point_command` reads: a line of JSON, whose `files` names the files of the bundle.
std::string point_task(const std::string& bundle, const Arch& arch);

}  // namespace tilecast
