#include "report/advice/proposals.hpp"

#include "arch/keys.hpp"
#include "arch/load.hpp"
#include "arch/soundness.hpp"
#include "support/error.hpp"

namespace tilecast {

std::optional<Arch> Proposals::changed_chip(const std::vector<std::string>& settings) const {
  const Program& program = analysis_.program;
  Arch arch = program.arch;
  try {
    for (const std::string& one : settings) apply_setting(arch, one);
    require_room_for_payload(arch.noc);
    const MeshSize mesh =
        floor_of(arch, {static_cast<int32_t>(arch.mesh.width.value_or(program.mesh.width)),
                        static_cast<int32_t>(arch.mesh.height.value_or(program.mesh.height))})
            .mesh;
    const size_t problems = chip_problems(arch, Hardware(arch, mesh, analysis_.hardware.choices)).size();
    if (problems > chip_problems(program.arch, analysis_.hardware).size()) return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
  return arch_words(arch) == arch_words(program.arch) ? std::nullopt : std::optional(arch);
}

bool Proposals::add(std::string what, std::vector<std::string> settings) {
  if (!changed_chip(settings)) return false;
  const Arch& own = analysis_.program.arch;
  std::erase_if(settings, [&](const std::string& one) {
    Arch arch = own;
    apply_setting(arch, one);
    return arch_words(arch) == arch_words(own);
  });
  if (std::ranges::count(list_, settings, &Remedy::settings) == 0)
    list_.push_back({std::move(what), std::move(settings)});
  return true;
}

}  // namespace tilecast
