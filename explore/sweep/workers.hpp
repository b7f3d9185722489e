// Runs points in other processes. SystemC allows one simulation in each, and a crash then costs only its own
// point.
#pragma once

#include <filesystem>
#include <functional>

#include "report/sweep_row.hpp"

namespace tilecast {

/// Told of each point as it ends, in any order.
using PointSink = std::function<void(size_t point, const PointResult& result)>;

/// The cores that this process may use.
int64_t usable_cores();

/// Calls `work` for points 0 to `count` - 1, in `jobs` copies of this process.
void run_in_workers(size_t count, int64_t jobs, const std::function<PointResult(size_t point)>& work,
                    const PointSink& sink);

/// `folder` has a task on each of the `count` lines of its file `tasks`, and the files that those name.
/// `python` runs the client; without it, that is $TILECAST_PYTHON, the python3 beside this program, or the
/// one on the path.
void run_on_dask(const std::string& scheduler, const std::optional<std::string>& python,
                 const std::filesystem::path& folder, size_t count, const PointSink& sink);

}  // namespace tilecast
