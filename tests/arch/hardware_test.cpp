// By default a read of 8 steps makes 81,920 conversions, in 10 x 1,024 columns.
#include "arch/hardware.hpp"

#include "arch/cost/crossbar.hpp"
#include "arch/keys.hpp"
#include "arch/load.hpp"
#include "arch/soundness.hpp"
#include "support/text.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

constexpr ChipSize kUsualSize{.mesh = {4, 4}, .buffer_kib = 64};

CrossbarDesign design(const std::vector<std::string>& settings) { return design_crossbar(chip(settings)); }

std::string problems_of(const Arch& arch) {
  std::vector<std::string> texts;
  const ChipSize size{.mesh = kUsualSize.mesh, .buffer_kib = arch.tile.buffer_kib.value_or(64)};
  for (const Problem& problem :
       chip_problems(arch, Hardware(arch, size.mesh, {{.buffer_kib = size.buffer_kib}})))
    texts.push_back(problem.text());
  return join(texts, "\n");
}

TEST(Following, AFixedReadTimeDecidesTheAdcsAndTheStep) {
  const auto pace = [](const std::vector<std::string>& settings) {
    const CrossbarDesign made = design(settings);
    return std::tuple(made.adcs, std::llround(made.adc_mhz), made.read_ns);
  };
  EXPECT_EQ(pace({}), std::tuple(2000, 1280, 4));
  EXPECT_EQ(pace({"clock_mhz=500"}), std::tuple(1000, 1280, 8));
  EXPECT_EQ(pace({"tile.mvm_cycles=32", "tile.array.adc_mhz=320"}), std::tuple(8000, 320, 4));
  EXPECT_EQ(pace({"tile.mvm_cycles=32", "tile.array.adcs=4000"}), std::tuple(4000, 640, 4));
  // Every column has its own, which must then be faster.
  EXPECT_EQ(pace({"tile.mvm_cycles=4"}), std::tuple(10240, 2000, 0.5));
  // No ADC need be faster than its column is read.
  EXPECT_EQ(pace({"tile.array={adcs: 10240, read_ns: 50}"}), std::tuple(10240, 20, 50));
  EXPECT_EQ(pace({"cost_model=flat"}), std::tuple(80, 1280, 10));
}

TEST(Following, TheReadTimeFollowsTheArrayIfItIsNotSet) {
  const auto cycles = [](const std::vector<std::string>& settings) {
    return read_cycles(chip(settings), {1280, 256, 256});
  };
  EXPECT_EQ(cycles({"tile.array.adcs=20"}), 3200);
  EXPECT_EQ(cycles({"tile.array.read_ns=10"}), 800);
  EXPECT_EQ(cycles({"tile.array.read_ns=10", "tile.array.read_ns=auto"}), 32);
  EXPECT_EQ(cycles({"tile.array.adcs=20", "cost_model=flat"}), 32);
  // A step of adder trees takes a cycle.
  EXPECT_EQ(cycles({"tile={compute: digital, mvm_cycles: auto}"}), 8);
}

TEST(Following, AnAdcHasTheBitsThatLoseNothing) {
  // 128 rows of 3 levels give currents up to 384.
  EXPECT_EQ(design({}).adc_bits, 9);
  EXPECT_EQ(design({"tile.array={sign_pairs: true, active_rows: 5}"}).adc_bits, 5);
  EXPECT_EQ(design({"tile.crossbar.rows=21"}).adc_bits, 6);
  EXPECT_EQ(design({"tile.analog.adc_range=0.33"}).adc_bits, 7);
  EXPECT_EQ(design({"tile.array={cell_bits: 8, dac_bits: 8, subarray.rows: 1280}"}).adc_bits, 27);
}

TEST(Following, TheCellAndItsWriteTimeFollowEachOther) {
  const auto writing = [](const std::vector<std::string>& settings) {
    const CrossbarDesign made = design(settings);
    return std::tuple(made.cell, made.write_cycles, made.writers);
  };
  EXPECT_EQ(writing({}), std::tuple(Cell::kReram, 56000, 1024));
  EXPECT_EQ(writing({"tile.write_cycles=5600"}), std::tuple(Cell::kReram, 5600, 10240));
  EXPECT_EQ(writing({"tile.write_cycles=8"}), std::tuple(Cell::kSram, 8, 128));
  EXPECT_EQ(writing({"tile.analog.drift_seconds=60", "clock_mhz=100"}), std::tuple(Cell::kPcm, 780, 1024));
  EXPECT_EQ(writing({"tile.compute=digital"}), std::tuple(Cell::kSram, 1, 1024));
  EXPECT_EQ(write_cycles(chip({"cost_model=flat"})), 100);
}

TEST(Hardware, AFigureThatIsGivenWinsAndCoversItsParts) {
  const Arch arch = chip({"energy={lane_pj: 0.1, adc_pj: {times: 2, source: ours}, lookup_pj: 7}"});
  const TileHardware usual(chip(), kUsualSize);
  const TileHardware own(arch, kUsualSize);
  EXPECT_EQ(own.costs[Priced::kLanePj], 0.1);
  EXPECT_EQ(own.costs[Priced::kMultiplyPj], 0);
  EXPECT_EQ(own.costs[Priced::kLookupPj], 7);
  EXPECT_NEAR(own.costs[Priced::kAdcPj] / usual.costs[Priced::kAdcPj], 2, 1e-5);
  EXPECT_EQ(cost_origin(arch, own, Priced::kLanePj), "given");
  EXPECT_EQ(cost_origin(arch, own, Priced::kDacPj), "derived");
  EXPECT_EQ(cost_origin(arch, own, Priced::kControlShare), "assumed");
  // Horowitz's 3.7 pJ at 45 nm, in gates that run at half their top speed.
  EXPECT_NEAR(usual.costs[Priced::kMultiplyPj], 3.7 * 32 / 45 * 1.125, 1e-5);
}

TEST(Hardware, IsaacsFactorsGiveIsaacsFigures) {
  const TileHardware isaac(load_arch("isaac"), {.mesh = {14, 12}, .buffer_kib = 64});
  using enum Priced;
  for (const Priced item : {kCellReadPj, kDacPj, kAdcPj, kBufferBytePj, kHopBitPj, kCellUm2, kDacUm2, kAdcUm2,
                            kBufferKibUm2, kRouterBitUm2, kTileUm2})
    EXPECT_NEAR(isaac.costs[item] / cost_entry(item).value, 1, 0.001) << cost_entry(item).key;
}

TEST(Soundness, EveryBuiltInChipHasIt) {
  EXPECT_EQ(problems_of(Arch()), "");
  for (const char* name : {"baseline", "small", "large", "isaac", "hermes", "jia"})
    EXPECT_EQ(problems_of(load_arch(name)), "") << name;
}

TEST(Soundness, EachProblemSaysWhatToChangeAndThatMendsIt) {
  struct Case {
    std::vector<std::string> settings;
    std::string kind;
    std::string advice;
    std::string remedy;
  };
  const std::string clash = "contradiction";
  const std::string beyond = "unbuildable";
  const std::vector<Case> cases = {
      {{"tile={mvm_cycles: 32, array: {adcs: 1, adc_mhz: 1280}}"},
       clash,
       "take 64000 cycles",
       "tile.mvm_cycles=64000"},
      {{"tile={mvm_cycles: 32, array.adc_mhz: 100}"},
       clash,
       "tile.array.adc_mhz to auto",
       "tile.array.adc_mhz=auto"},
      {{"tile={mvm_cycles: 32, array.read_ns: 10}"},
       clash,
       "8 reads of 10 ns take 80 cycles",
       "tile.mvm_cycles=auto"},
      {{"tile={mvm_cycles: 32, array.adcs: 512}"},
       beyond,
       "raise tile.mvm_cycles to 64",
       "tile.mvm_cycles=64"},
      {{"tile={mvm_cycles: 7, crossbar.cols: 16}"},
       beyond,
       "raise tile.mvm_cycles to 8",
       "tile.mvm_cycles=8"},
      {{"tile={compute: digital, mvm_cycles: 3, crossbar.cols: 16}"},
       beyond,
       "raise tile.mvm_cycles to 4",
       "tile.mvm_cycles=4"},
      {{"tile.array.read_ns=0"}, beyond, "raise tile.array.read_ns", "tile.array.read_ns=1"},
      {{"tile.array.adc_mhz=9000"}, beyond, "lower tile.array.adc_mhz", "tile.array.adc_mhz=2500"},
      {{"tile={mvm_cycles: auto, array.dac_bits: 8}"},
       beyond,
       "would have 17 bits",
       "tile.analog.adc_bits=12"},
      {{"tile={mvm_cycles: auto, analog.adc_bits: 16}"},
       beyond,
       "give energy.adc_pj and area.adc_um2",
       "tile.analog.adc_bits=auto"},
      {{"tile={array.cell_bits: 8, analog.adc_bits: 8}"}, beyond, "at most 4 bits", "tile.array.cell=sram"},
      {{"tile={crossbar.cols: 1024, array.subarray.cols: 4096, mvm_cycles: auto}"},
       beyond,
       "lower tile.array.subarray.cols",
       "tile.array.subarray.cols=2048"},
      {{"tile={write_cycles: 1, array.cell: reram}"}, clash, "at least 5600", "tile.write_cycles=5600"},
      {{"tile.write_cycles=0"}, clash, "give energy.cell_write_pj", "energy.cell_write_pj=1"},
      {{"tile={compute: digital, array.cell: pcm}"},
       beyond,
       "tile.array.cell to sram",
       "tile.array.cell=sram"},
      {{"tile={compute: digital, analog.read_noise: 0.1}"},
       clash,
       "tile.compute to analog",
       "tile.compute=analog"},
      {{"tile.compute=digital", "cost_model=flat"}, clash, "cost_model to scaled", "cost_model=scaled"},
      {{"tile.analog={enabled: false, adc_bits: 4}"}, clash, "set that to auto", "tile.analog.enabled=auto"},
      {{"tile={array.cell: reram, analog.drift_seconds: 9}"}, clash, "cell to pcm", "tile.array.cell=pcm"},
      {{"tile={array.cell: sram, analog.wire_ohms: 1}"}, clash, "reram or pcm", "tile.array.cell=reram"},
      {{"technology.volts=0.55"}, clash, "raise technology.volts to 0.589", "technology.volts=0.589"},
      {{"technology.volts=0.2", "tile.mvm_cycles=auto"},
       beyond,
       "choose from 0.495 to 1.215",
       "technology.volts=1.215"},
      {{"technology.node_nm=3"}, beyond, "from 7 to 130", "technology.node_nm=7"},
      {{"clock_mhz=4000", "tile.mvm_cycles=auto"},
       beyond,
       "smaller technology.node_nm",
       "technology.node_nm=7"},
      {{"tile.buffer_kib=40000"}, beyond, "lower tile.buffer_kib", "tile.buffer_kib=4096"},
      {{"noc.link_bits=4096"}, beyond, "up to 2048", "noc.link_bits=2048"},
      {{"noc.vc_depth=1000"}, beyond, "lower noc.vcs", "noc.vcs=1"},
      {{"noc.link_cycles=0", "tile.buffer_kib=4096"},
       beyond,
       "raise noc.link_cycles to 1",
       "noc.link_cycles=1"},
  };
  for (const Case& one : cases) {
    SCOPED_TRACE(join(one.settings));
    Arch arch = chip(one.settings);
    EXPECT_THAT(problems_of(arch), testing::AllOf(testing::StartsWith(one.kind), HasSubstr(one.advice)));
    apply_setting(arch, one.remedy);
    EXPECT_EQ(problems_of(arch), "");
  }
  EXPECT_EQ(problems_of(chip({"tile.analog.adc_bits=16", "energy.adc_pj=50", "area.adc_um2=900"})), "");
}

TEST(Hardware, KeysThatAreNotSetStaySoWhenStored) {
  const auto names = [](const Arch& arch) { return join(arch_words(arch)); };
  EXPECT_THAT(names(chip()), testing::Not(testing::ContainsRegex("read_ns|mvm_cycles|lane_pj")));
  EXPECT_THAT(names(chip({"tile.array.read_ns=10", "energy.lane_pj=0.1"})),
              testing::ContainsRegex("read_ns.*lane_pj"));
}

}  // namespace
}  // namespace tilecast::test
