#include "explore/sweep/point.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "arch/soundness.hpp"
#include "driver/commands/job.hpp"
#include "driver/digest.hpp"
#include "explore/search/estimate.hpp"
#include "frontend/npy.hpp"
#include "program/io/program_file.hpp"
#include "report/problems.hpp"
#include "support/files.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int64_t kMaxBundleBytes = int64_t{8} << 30;

PointResult run_task(const fs::path& path) {
  const fs::path folder = path.parent_path();
  const Json task = Json::parse(read_file(path, kMaxBundleBytes));
  if (task.at("build") != build_fingerprint())
    return {"the worker has another build of tilecast; install the same one everywhere", true};
  Arch arch;
  for (const auto& [name, words] : task.at("arch").items()) set_key(arch, *find_key(name), words);
  Converted converted;
  converted.model = unpack<Model>(read_file(folder / task.at("model").get<std::string>(), kMaxBundleBytes),
                                  converted.notes);
  Request request;
  request.timing_only = task.at("timing_only");
  request.verify = task.at("verify");
  request.no_cache = task.at("no_cache");
  request.feeds.frames = task.at("frames").get<int64_t>();
  for (const Json& input : task.at("inputs"))
    request.feeds.inputs.push_back(folder / input.get<std::string>());
  if (task.contains("labels")) request.labels = folder / task["labels"].get<std::string>();
  Feeds feeds(fixed_inputs(converted.model.host), request.feeds);
  const Workload workload{.name = task.at("name"),
                          .converted = std::move(converted),
                          .feeds = std::move(feeds),
                          .sha256 = task.at("sha256"),
                          .key = task.at("key")};
  Cache cache = cache_of(request);
  cache.keeps_programs = false;
  return task.at("estimate") ? estimate_point(workload, arch, cache)
                             : run_point(request, workload, arch, cache, folder);
}

}  // namespace

PointResult catching(const std::function<PointResult()>& work) {
  try {
    return work();
  } catch (const Interrupted&) {
    throw;
  } catch (const WriteError& error) {
    return {error.what(), true};
  } catch (const InputError& error) {
    return {error.what()};
  } catch (const CheckError& error) {
    return {error.what()};
  } catch (const std::bad_alloc&) {
    return {"out of memory", true};
  } catch (const std::exception& error) {
    return {fmt::format("internal error: {}", error.what()), true};
  }
}

ScratchFolder::ScratchFolder(fs::path path) : path_(std::move(path)) {
  fs::remove_all(path_);
  fs::create_directory(path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

PointResult run_point(const Request& request, const Workload& workload, const Arch& arch, Cache& cache,
                      const fs::path& scratch) {
  return catching([&] {
    Job job(request, workload.feeds, {}, scratch / std::to_string(getpid()));
    const Program program = job.map(workload, arch, cache);
    const std::vector<std::string> notes = job.facts().notes;
    std::optional<UntiledModel> reference;
    if (request.verify) reference.emplace(workload.converted.model, arch.tile.requant);
    const Measurements measured = job.simulate(program, reference ? &*reference : nullptr);
    // What holds for the model and its inputs at every point is said once, by the sweep.
    job.facts().notes = notes;
    const Analysis analysis(program, &measured);
    job.judge(analysis);
    return PointResult::of(analysis, job.facts());
  });
}

PointResult estimate_point(const Workload& workload, const Arch& arch, Cache& cache) {
  return catching([&] {
    Arch quick = arch;
    quick.mapping.effort = MappingEffort::kQuick;
    quick.mapping.frames_per_second = quick.mapping.power_w = std::nullopt;
    std::vector<std::string> notes;
    Program program = map_workload(workload, quick, notes, cache);
    program.arch = arch;
    const Measurements estimated = estimate_run(program);
    const Analysis analysis(program, &estimated);
    RunFacts facts{.problems = chip_problems(arch, analysis.hardware)};
    add_fidelity(facts, program.host, program.fidelity);
    PointResult result = PointResult::of(analysis, facts);
    for (const char* unknown :
         {"frames", "total_cycles", "flit_hops", "bottleneck.utilization", "interval_uncertainty_cycles"})
      result.figures.erase(unknown);
    const auto add_size = [&](const std::string& key, std::optional<int64_t> given, int64_t chosen) {
      if (!given)
        result.figures[std::string(kSizePrefix) + key] = std::to_string(std::max<int64_t>(1, chosen));
    };
    add_size("mesh.width", arch.mesh.width, program.mesh.width);
    add_size("mesh.height", arch.mesh.height, program.mesh.height);
    for (int32_t type = 0; type < arch.type_count(); ++type)
      add_size(arch.type_key(type, "buffer_kib"), arch.tile_of(type).buffer_kib,
               analysis.hardware.choices[type].buffer_kib);
    return result;
  });
}

std::string write_bundle(ResultFolder& folder, const std::string& prefix, const Request& request,
                         const Workload& workload) {
  const Feeds& feeds = workload.feeds;
  Json task = {{"build", build_fingerprint()},
               {"name", workload.name},
               {"sha256", workload.sha256},
               {"key", workload.key},
               {"timing_only", request.timing_only},
               {"verify", request.verify},
               {"no_cache", request.no_cache},
               {"frames", feeds.frames()},
               {"inputs", Json::array()}};
  const auto begin_file = [&](const std::string& name, const std::string& start) {
    folder.append(task["files"].emplace_back(prefix + name), start);
    return prefix + name;
  };
  task["model"] = begin_file("model", pack(workload.converted.model, {}));
  if (request.timing_only) return task.dump();
  for (size_t input = 0; input < feeds.size(); ++input) {
    TensorType type = feeds.type(input);
    type.shape.insert(type.shape.begin(), feeds.file_frames(input));
    task["inputs"].push_back(begin_file(fmt::format("input{}.npy", input), npy_header(type)));
  }
  for (int64_t frame = 0; frame < feeds.file_frames(); ++frame) {
    const Tensors tensors = feeds.frame(frame);
    for (size_t input = 0; input < feeds.size(); ++input) {
      if (frame < feeds.file_frames(input)) folder.append(task["inputs"][input], tensors[input].chars());
    }
  }
  if (request.labels) {
    const ArrayFile labels = ArrayFile::open(*request.labels, {"labels"});
    task["labels"] =
        begin_file("labels.npy", npy_header(labels.type).append(labels.read(0, labels.type.shape).chars()));
  }
  return task.dump();
}

std::string point_task(const std::string& bundle, const Arch& arch, Depth depth) {
  Json task = Json::parse(bundle);
  task["estimate"] = depth == Depth::kEstimate;
  for (const Key* key : keys_set_in(arch)) task["arch"][key->name] = key_words(key->access.get(arch));
  return task.dump();
}

Printed point_command(const fs::path& task) {
  return {catching([&] { return run_task(task); }).line() + "\n"};
}

}  // namespace tilecast
