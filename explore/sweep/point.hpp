// One point of a sweep, here or on another machine.
#pragma once

#include "driver/commands.hpp"
#include "driver/files/result_folder.hpp"
#include "report/sweep_row.hpp"

namespace tilecast {

/// Whether a point's figures come from the performance model or from the simulator.
enum class Depth : uint8_t { kEstimate, kSimulation };

/// Runs `work`. Whatever it throws, but an interruption, becomes the result's error.
PointResult catching(const std::function<PointResult()>& work);

/// A folder for the files of points that are under way. One that a kill left behind is removed by the next.
class ScratchFolder {
 public:
  explicit ScratchFolder(std::filesystem::path path);
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// As `run` would, but with no file left. Outputs pass through the folder `scratch`.
PointResult run_point(const Request& request, const Workload& workload, const Arch& arch, Cache& cache,
                      const std::filesystem::path& scratch);

/// From a quick mapping, and with only the figures that the performance model can tell. For each size that is
/// `auto`, it has one more, named by `kSizePrefix` and the key.
PointResult estimate_point(const Workload& workload, const Arch& arch, Cache& cache);
inline constexpr std::string_view kSizePrefix = "size of ";

/// Writes all that another machine needs of a model: converted, and with its frames as it is given them.
/// Gives the start of a task for `point_task`.
std::string write_bundle(ResultFolder& folder, const std::string& prefix, const Request& request,
                         const Workload& workload);
/// What `point_command` reads: a line of JSON, whose `files` names the files of the bundle.
std::string point_task(const std::string& bundle, const Arch& arch, Depth depth);

}  // namespace tilecast
