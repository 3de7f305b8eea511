#pragma once

// The columns of nvidia-smi's and DCGM's tables that gpuscope understands.

#include <span>

#include "samples/catalogue.h"

namespace gpuscope {

enum class Dialect { smi_csv, smi_dmon, dcgm };
constexpr auto names(Dialect) { return name_list("nvidia-smi CSV", "nvidia-smi dmon", "dcgmi dmon"); }

enum class Field {
  // Text.
  date,
  time,
  index,
  uuid,
  bus_id,
  name,
  driver,
  throttle,
  // Numbers.
  share,
  gauge,
  power_instant,
  power_average,
  energy_j,
  temperature,
  clock,
  memory_clock,
  memory_used,
  encoder,
  decoder,
  memory_total,
  power_limit,
  max_clock,
  capability,
};
constexpr size_t kFields = static_cast<size_t>(Field::capability) + 1;

struct GpuColumn {
  std::string_view name;  ///< In lower case, without its unit.
  Field field;
  double scale = 1;  ///< To watts, joules, bytes or a share.
  Share share = Share::busy;
  const char* gauge = "";
};

/// Where two give the same figure, the better comes first.
std::span<const GpuColumn> columns_of(Dialect dialect);

}  // namespace gpuscope
