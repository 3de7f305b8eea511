#include "sources/jetson/boards.h"

#include <algorithm>
#include <array>

namespace gpuscope {
namespace {

// An AGX Orin can pose as a smaller Orin, and keeps its own rails. Thor's VIN is on the carrier, which may
// not have it.
constexpr auto kBoards = std::to_array<Board>({
    {"AGX Thor", "tegra264", "", 11.0, "VIN", "module and carrier board"},
    {"AGX Thor", "tegra264", "", 11.0, "VDD_GPU,VDD_CPU_SOC_MSS,VIN_SYS_5V0"},
    {"AGX Orin", "tegra23", "p3701", 8.7, "VDD_GPU_SOC,VDD_CPU_CV,VIN_SYS_5V0"},
    {"Orin NX", "tegra23", "p3767-0000", 8.7, "VDD_IN"},
    {"Orin NX", "tegra23", "p3767-0001", 8.7, "VDD_IN"},
    {"Orin Nano", "tegra23", "p3767", 8.7, "VDD_IN"},
    {"Orin", "tegra23", "", 8.7, "VDD_IN"},
    {"Xavier NX", "tegra194", "p3668", 7.2, "VDD_IN"},
    {"AGX Xavier", "tegra194", "", 7.2, "GPU,CPU,SOC,CV,VDDRQ,SYS5V"},
    {"TX2 NX", "tegra186", "p3636", 6.2, "VDD_IN"},
    {"TX2", "tegra186", "", 6.2, "VDD_IN"},
    {"Nano 2GB", "tegra210", "p3448-0003", 5.3, ""},
    {"Nano", "tegra210", "p3448", 5.3, "POM_5V_IN"},
    {"TX1", "tegra210", "", 5.3, "VDD_IN"},
    {"TK1", "tegra124", "", 3.2, ""},
});

constexpr auto kRails = std::to_array<RailMeaning>({
    {"VIN", "module and carrier board", "VDD_GPU,VDD_CPU_SOC_MSS,VIN_SYS_5V0"},
    {"VDD_IN", "module",
     "VDD_GPU,VDD_CPU,VDD_SOC,VDD_DDR,VDD_WIFI,VDD_SYS_GPU,VDD_SYS_CPU,VDD_SYS_SOC,VDD_SYS_DDR,VDD_4V0_WIFI,"
     "VDD_CPU_GPU,VDD_CPU_GPU_CV"},
    {"POM_5V_IN", "module", "POM_5V_GPU,POM_5V_CPU"},
    {"VIN_SYS_5V0", "memory, storage and I/O", "VDDQ_VDD2_1V8AO"},
    {"SYS5V", "storage and I/O"},
    {"GPU", "GPU"},
    {"VDD_GPU", "GPU"},
    {"VDD_SYS_GPU", "GPU"},
    {"POM_5V_GPU", "GPU"},
    {"VDD_CPU_GPU", "CPU and GPU together"},
    {"VDD_CPU_GPU_CV", "CPU, GPU and vision accelerators together"},
    {"VDD_GPU_SOC", "GPU and SoC core together"},
    {"CPU", "CPU"},
    {"VDD_CPU", "CPU"},
    {"VDD_SYS_CPU", "CPU"},
    {"POM_5V_CPU", "CPU"},
    {"VDD_CPU_CV", "CPU and vision accelerators together"},
    {"VDD_CPU_SOC_MSS", "CPU, SoC core and memory controller together"},
    {"SOC", "SoC core"},
    {"VDD_SOC", "SoC core"},
    {"VDD_SYS_SOC", "SoC core"},
    {"CV", "vision accelerators"},
    {"VDDRQ", "memory"},
    {"VDD_DDR", "memory"},
    {"VDD_SYS_DDR", "memory"},
    {"VDDQ_VDD2_1V8AO", "memory"},
    {"VDD_WIFI", "Wi-Fi"},
    {"VDD_4V0_WIFI", "Wi-Fi"},
    {"VDD_MUX", "carrier board"},
});

}  // namespace

std::span<const Board> boards() { return kBoards; }

const RailMeaning* meaning_of_rail(std::string_view name) {
  const auto found = std::ranges::find(kRails, name, &RailMeaning::name);
  return found != kRails.end() ? &*found : nullptr;
}

}  // namespace gpuscope
