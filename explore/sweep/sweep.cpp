// Converts each model once, runs the points that the journal lacks, and writes the table.
#include <algorithm>

#include "driver/commands/job.hpp"
#include "driver/digest.hpp"
#include "driver/request_text.hpp"
#include "explore/sweep/journal.hpp"
#include "explore/sweep/point.hpp"
#include "explore/sweep/space.hpp"
#include "explore/sweep/workers.hpp"
#include "program/io/program_file.hpp"
#include "report/escape.hpp"
#include "report/html/sweep_report.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTableFile = "results.csv";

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
};

class Sweep {
 public:
  explicit Sweep(const SweepRequest& request)
      : request_(request), space_(space_of(request)), path_(request.base.folder.value_or("out")) {
    for (const Axis& axis : space_.axes) table_.keys.push_back(axis.key);
  }

  Printed run() {
    for (size_t model = 0; model < space_.models.size(); ++model) add_rows(model);
    // With nothing to run, the cause is the same for all, and an earlier sweep's table is worth more.
    if (pending_.empty()) refuse("no point can run: {}", table_.rows.front().result.error);
    ResultFolder folder(path_, inputs_);
    for (const char* name : {kTableFile, kReportFile}) folder.check(name);
    Journal journal(path_);
    const size_t known = std::erase_if(pending_, [&](const Pending& point) {
      const std::optional<PointResult> result = journal.find(point.key);
      if (result) table_.rows[point.row].result = *result;
      return result.has_value();
    });
    run_pending(journal);
    for (SweepRow& row : table_.rows) {
      if (row.result.error.empty()) row.excess = join(space_.limits.exceeded_by(row.result), "; ");
    }
    mark_differing_chips(table_);
    mark_pareto_front(table_.rows);
    folder.append(kTableFile, sweep_csv(table_));
    folder.append(kReportFile, sweep_page(table_));
    folder.commit();
    require(std::ranges::any_of(table_.rows, [](const SweepRow& row) { return row.result.error.empty(); }),
            "no point ran; the first because {}", table_.rows.front().result.error);
    extend(warnings_, sweep_warnings(table_));
    if (known > 0)
      table_.notes.push_back(
          fmt::format("{} points were done already, by an earlier sweep in this folder", known));
    return {fmt::format("{}results are in {}\n", sweep_summary(table_), path_.string()), warnings_};
  }

 private:
  /// The file's name, or as much more as tells it from the other models.
  std::string name_of(size_t model) const {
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

  void add_rows(size_t model) {
    const Request& shared = space_.models[model];
    // A fault in what all points share is the user's to mend, not a point's.
    load_chip(shared.arch, shared.settings);
    extend(inputs_, request_paths(shared));
    add_new(warnings_, shared.warnings);
    const std::string name = name_of(model);
    for (const std::vector<std::string>& values : space_.points) {
      check_interrupt();
      const Request request = space_.request(model, values);
      SweepRow& row =
          table_.rows.emplace_back(SweepRow{values, name, command_text(command_words("run", request))});
      row.result = catching([&] {
        const Arch arch = load_chip(request.arch, request.settings);
        const Variant& variant = variant_for(model, request, arch);
        if (variant.workload)
          pending_.push_back(
              {table_.rows.size() - 1, &variant, (KeyMaker() << variant.key << arch_words(arch)).key()});
        if (variant.workload) chips_.emplace(pending_.back().key, arch);
        return PointResult{variant.error};
      });
      // A spreadsheet would take the dashes for a formula.
      if (row.result.error.starts_with("--set ")) row.result.error.erase(0, row.result.error.find(' ') + 1);
    }
  }

  const Variant& variant_for(size_t model, Request request, const Arch& arch) {
    const QuantizeOptions& bits = request.preparation.quantizing;
    const auto [entry, is_new] = variants_.try_emplace(
        {model, {arch.mapping.host_operators, bits.weight_bits, bits.activation_bits}}, Variant{request});
    Variant& variant = entry->second;
    if (!is_new) return variant;
    request.progress = request_.base.progress;
    variant.error = catching([&] {
                      Workload workload = convert_request(
                          request, request.timing_only ? Purpose::kTimingOnly : Purpose::kValuesOnChip);
                      KeyMaker key;
                      key << workload.key << workload.name << static_cast<double>(workload.feeds.frames())
                          << request.timing_only << request.verify;
                      if (const auto& fidelity = workload.converted.model.fidelity)
                        key << pack(*fidelity, {});
                      std::vector<std::string> notes = workload.converted.notes;
                      if (!request.timing_only) {
                        workload.feeds.require_all_or_none();
                        key << frames_digest(workload.feeds);
                        extend(notes, workload.feeds.notes());
                      }
                      if (const auto& labels = request.labels)
                        key << at_place(labels->string(), [&] { return sha256("", {*labels}); });
                      for (const std::string& note : notes)
                        add_new(table_.notes, {name_of(model) + ": " + note});
                      extend(inputs_, workload.paths);
                      variant.key = key.key();
                      variant.workload = std::move(workload);
                      return PointResult();
                    }).error;
    return variant;
  }

  void run_pending(Journal& journal) {
    if (pending_.empty()) return;
    size_t done = table_.rows.size() - pending_.size();
    const auto show = [&] {
      if (request_.base.progress)
        request_.base.progress("points", static_cast<double>(done), std::ssize(table_.rows));
    };
    const auto sink = [&](size_t index, const PointResult& result) {
      if (!result.is_transient) journal.add(pending_[index].key, result);
      table_.rows[pending_[index].row].result = result;
      ++done;
      show();
    };
    show();
    const ScratchFolder scratch(path_ / ".tilecast-points");
    if (request_.scheduler) {
      write_tasks(scratch.path());
      return run_on_dask(*request_.scheduler, request_.python, scratch.path(), pending_.size(), sink);
    }
    Cache cache = cache_of(request_.base);
    cache.keeps_programs = false;
    const auto work = [&](size_t index) {
      const Variant& variant = *pending_[index].variant;
      return run_point(variant.request, *variant.workload, chips_.at(pending_[index].key), cache,
                       scratch.path());
    };
    run_in_workers(pending_.size(), request_.jobs.value_or(usable_cores()), work, sink);
  }

  void write_tasks(const fs::path& path) const {
    ResultFolder folder(path, {});
    std::map<const Variant*, std::string> bundles;
    for (const Pending& point : pending_) {
      const Variant& variant = *point.variant;
      const auto [bundle, is_new] = bundles.try_emplace(&variant);
      if (is_new)
        bundle->second =
            write_bundle(folder, fmt::format("{}-", bundles.size()), variant.request, *variant.workload);
      folder.append("tasks", point_task(bundle->second, chips_.at(point.key)) + "\n");
    }
    folder.commit();
  }

  const SweepRequest& request_;
  Space space_;
  fs::path path_;
  std::vector<fs::path> inputs_;
  /// By model, and by the choices that reach the converter.
  std::map<std::pair<size_t, std::vector<std::vector<std::string>>>, Variant> variants_;
  std::vector<Pending> pending_;
  std::map<std::string, Arch> chips_;
  SweepTable table_;
  std::vector<std::string> warnings_;
};

}  // namespace

Printed sweep_command(const SweepRequest& request) { return Sweep(request).run(); }

}  // namespace tilecast
