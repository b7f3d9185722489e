#include "explore/sweep/runner.hpp"

#include "driver/commands/job.hpp"
#include "driver/digest.hpp"
#include "driver/request_text.hpp"
#include "program/io/program_file.hpp"
#include "report/escape.hpp"

namespace tilecast {

PointRunner::PointRunner(const SweepRequest& request, const Space& space, std::vector<std::string> files)
    : request_(request), space_(space), files_(std::move(files)) {
  for (const Request& shared : space.models) {
    // A fault in what all points share is the user's to mend, not a point's.
    load_chip(shared.arch, shared.settings);
    extend(inputs_, request_paths(shared));
    add_new(warnings_, shared.warnings);
  }
}

/// The file's name, or as much more as tells it from the other models.
std::string PointRunner::name_of(size_t model) const {
  const auto path = [&](size_t index) { return space_.models[index].source.value_or("example"); };
  size_t alike = 0;
  size_t same = 0;
  for (size_t other = 0; other < space_.models.size(); ++other) {
    alike += path(other).filename() == path(model).filename() ? 1 : 0;
    same += path(other) == path(model) ? 1 : 0;
  }
  return valid_utf8((alike > same ? path(model) : path(model).filename()).string()) +
         (same > 1 ? fmt::format(" #{}", model + 1) : "");
}

Request PointRunner::request_of(const Point& point) const {
  Request request = space_.request(point.model, point.values);
  extend(request.settings, point.sizes);
  return request;
}

std::vector<SweepRow> PointRunner::run(const std::vector<Point>& points, Depth depth,
                                       const std::function<void(size_t)>& on_done) {
  std::vector<SweepRow> rows;
  std::vector<Pending> pending;
  for (const Point& point : points) {
    check_interrupt();
    const Request request = request_of(point);
    SweepRow& row = rows.emplace_back(
        SweepRow{point.values, name_of(point.model), command_text(command_words("run", request))});
    row.result = catching([&] {
      const Arch arch = load_chip(request.arch, request.settings);
      const Variant& variant = variant_for(point.model, request, arch);
      if (variant.workload)
        pending.push_back(
            {rows.size() - 1, &variant,
             (KeyMaker() << variant.key << arch_words(arch) << static_cast<double>(depth)).key(), arch});
      return PointResult{variant.error};
    });
    // A spreadsheet would take the dashes for a formula.
    if (row.result.error.starts_with("--set ")) row.result.error.erase(0, row.result.error.find(' ') + 1);
  }
  if (pending.empty()) return rows;
  if (!folder_) folder_.emplace(request_.base.folder.value_or("out"), inputs_);
  for (const std::string& name : files_) folder_->check(name);
  Journal& journal = journal_ ? *journal_ : journal_.emplace(folder_->path());
  const size_t known = std::erase_if(pending, [&](const Pending& point) {
    const std::optional<PointResult> result = journal.find(point.key);
    if (result) rows[point.row].result = *result;
    return result.has_value();
  });
  known_ += depth == Depth::kSimulation ? known : 0;
  size_t done = rows.size() - pending.size();
  on_done(done);
  if (!pending.empty())
    run_pending(pending, depth, [&](size_t index, const PointResult& result) {
      if (!result.is_transient) journal.add(pending[index].key, result);
      rows[pending[index].row].result = result;
      on_done(++done);
    });
  for (SweepRow& row : rows) {
    if (row.result.error.empty()) row.excess = join(space_.limits.exceeded_by(row.result), "; ");
  }
  return rows;
}

const PointRunner::Variant& PointRunner::variant_for(size_t model, const Request& request, const Arch& arch) {
  const QuantizeOptions& bits = request.preparation.quantizing;
  const auto [entry, is_new] = variants_.try_emplace(
      {model, {arch.mapping.host_operators, bits.weight_bits, bits.activation_bits}}, Variant{request});
  Variant& variant = entry->second;
  if (is_new)
    variant.error = catching([&] {
                      convert(model, variant);
                      return PointResult();
                    }).error;
  return variant;
}

void PointRunner::convert(size_t model, Variant& variant) {
  Request request = variant.request;
  request.progress = request_.base.progress;
  Workload workload =
      convert_request(request, request.timing_only ? Purpose::kTimingOnly : Purpose::kValuesOnChip);
  KeyMaker key;
  key << workload.key << workload.name << static_cast<double>(workload.feeds.frames()) << request.timing_only
      << request.verify;
  if (const auto& fidelity = workload.converted.model.fidelity) key << pack(*fidelity, {});
  std::vector<std::string> notes = workload.converted.notes;
  if (!request.timing_only) {
    workload.feeds.require_all_or_none();
    key << frames_digest(workload.feeds);
    extend(notes, workload.feeds.notes());
  }
  if (const auto& labels = request.labels)
    key << at_place(labels->string(), [&] { return sha256("", {*labels}); });
  for (const std::string& note : notes) add_new(notes_, {name_of(model) + ": " + note});
  extend(inputs_, workload.paths);
  variant.key = key.key();
  variant.workload = std::move(workload);
}

void PointRunner::run_pending(const std::vector<Pending>& pending, Depth depth, const PointSink& sink) const {
  const ScratchFolder scratch(request_.base.folder.value_or("out") / ".tilecast-points");
  if (request_.scheduler) {
    ResultFolder tasks(scratch.path(), {});
    std::map<const Variant*, std::string> bundles;
    for (const Pending& point : pending) {
      const auto [bundle, is_new] = bundles.try_emplace(point.variant);
      if (is_new)
        bundle->second = write_bundle(tasks, fmt::format("{}-", bundles.size()), point.variant->request,
                                      *point.variant->workload);
      tasks.append("tasks", point_task(bundle->second, point.arch, depth) + "\n");
    }
    tasks.commit();
    return run_on_dask(*request_.scheduler, request_.python, scratch.path(), pending.size(), sink);
  }
  Cache cache = cache_of(request_.base);
  cache.keeps_programs = false;
  const auto work = [&](size_t index) {
    const Variant& variant = *pending[index].variant;
    return depth == Depth::kEstimate
               ? estimate_point(*variant.workload, pending[index].arch, cache)
               : run_point(variant.request, *variant.workload, pending[index].arch, cache, scratch.path());
  };
  run_in_workers(pending.size(), request_.jobs.value_or(usable_cores()), work, sink);
}

}  // namespace tilecast
