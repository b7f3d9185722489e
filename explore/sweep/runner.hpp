// Converts each model once, and runs the points that the folder's journal lacks, here or on Dask.
#pragma once

#include "explore/sweep/journal.hpp"
#include "explore/sweep/point.hpp"
#include "explore/sweep/space.hpp"
#include "explore/sweep/workers.hpp"
#include "report/sweep_table.hpp"

namespace tilecast {

struct Point {
  size_t model = 0;
  /// One for each axis.
  std::vector<std::string> values;
  /// Settings over those, for sizes that are `auto`.
  std::vector<std::string> sizes;
};

class PointRunner {
 public:
  /// `files` are those that the caller will write, so that one which cannot be is refused before the work.
  PointRunner(const SweepRequest& request, const Space& space, std::vector<std::string> files);

  /// A row for each point, held to the limits. `on_done` is told how many of them are done.
  std::vector<SweepRow> run(const std::vector<Point>& points, Depth depth,
                            const std::function<void(size_t)>& on_done);
  Request request_of(const Point& point) const;

  /// Null until a point could be started. An earlier table is worth more than one of nothing but errors.
  ResultFolder* folder() { return folder_ ? &*folder_ : nullptr; }
  /// What holds for a model at every point.
  const std::vector<std::string>& notes() const { return notes_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// The simulations that the journal has spared.
  size_t known() const { return known_; }

 private:
  /// A model as some of the points need it converted.
  struct Variant {
    Request request;
    std::optional<Workload> workload;
    std::string error;
    /// Of all that decides a result but the chip.
    std::string key;
  };
  struct Pending {
    size_t row;
    const Variant* variant;
    std::string key;
    Arch arch;
  };

  std::string name_of(size_t model) const;
  const Variant& variant_for(size_t model, const Request& request, const Arch& arch);
  void convert(size_t model, Variant& variant);

  void run_pending(const std::vector<Pending>& pending, Depth depth, const PointSink& sink) const;

  const SweepRequest& request_;
  const Space& space_;
  std::vector<std::string> files_;
  std::vector<std::filesystem::path> inputs_;
  /// By model, and by the choices that reach the converter.
  std::map<std::pair<size_t, std::vector<std::vector<std::string>>>, Variant> variants_;
  std::optional<ResultFolder> folder_;
  std::optional<Journal> journal_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
  size_t known_ = 0;
};

}  // namespace tilecast
