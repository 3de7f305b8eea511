#include "analysis/findings.h"

#include <cmath>

#include "analysis/board_findings.h"
#include "util/text.h"

namespace gpuscope {
namespace {

using Text = std::optional<std::string>;

// Below this much work, the sensors' 100 ms steps are too coarse to say what kind it was.
constexpr double kEnoughWork_s = 0.2;
constexpr double kEnoughTrace_s = 0.05;

double percent(Maybe share) { return 100 * share.value_or(0); }

double busy_seconds(const DeviceSummary& d) { return d.own_activity[Share::busy].value_or(0) * d.duration_s; }

Text few_sms(const DeviceSummary& d) {
  const Maybe sm = d.activity_while_busy[Share::sm];
  if (!sm || *sm >= 0.25 || busy_seconds(d) < kEnoughWork_s) return {};
  const std::string worked =
      d.device.sm_count
          ? format("{:.0f} of {:.0f} SMs", std::max(1.0, *sm * *d.device.sm_count), *d.device.sm_count)
          : format("{:.1f}% of the SMs", percent(sm));
  return format(
      "While your kernels ran, nvidia-smi would show 100% busy, but {} worked. Launch more blocks, or use "
      "larger batches.",
      worked);
}

Text memory_bound(const DeviceSummary& d) {
  if (d.device.kind == DeviceKind::integrated) return {};  // Its memory serves the CPU too.
  const Activity& a = d.activity_while_busy;
  const Maybe math = std::max(a[Share::tensor], a[Share::cuda_cores]);
  if (!math || a[Share::dram] < 0.55 || *a[Share::dram] < 1.5 * *math || busy_seconds(d) < kEnoughWork_s)
    return {};
  return format(
      "Memory-bound: kernels used {:.0f}% of the memory bandwidth and {:.0f}% of the busiest math pipe. Fuse "
      "kernels or use smaller types to move fewer bytes.",
      percent(a[Share::dram]), percent(math));
}

Text tensor_unused(const DeviceSummary& d) {
  const Activity& a = d.activity_while_busy;
  if (!a[Share::tensor] || *a[Share::tensor] >= 0.05 || busy_seconds(d) < kEnoughWork_s) return {};
  const Share pipe = a[Share::fp64] > a[Share::fp32] ? Share::fp64 : Share::fp32;
  if (a[pipe] < 0.25) return {};
  return format(
      "The math ran on CUDA cores in {} ({:.0f}%, tensor cores {:.0f}%). If it is matrix work, TF32 or bf16 "
      "would move it to the tensor cores.",
      describe(pipe).label, percent(a[pipe]), percent(a[Share::tensor]));
}

Text waited_on_host(const DeviceSummary& d) {
  if (d.own_context_s < 2 || busy_seconds(d) < kEnoughWork_s) return {};
  const double busy = busy_seconds(d) / d.own_context_s;
  // On a shared GPU the wait may have been for a neighbour instead.
  const double idle = 1 - d.activity[Share::busy].value_or(0) * d.duration_s / d.own_context_s;
  if (idle < 0.5) return {};
  return format(
      "The GPU waited on the host: your kernels ran for {:.0f}% of the {:.1f} s that a context was open. "
      "Look "
      "at start-up, data loading and synchronisation.",
      100 * busy, d.own_context_s);
}

Text held_back(const DeviceSummary& d, double share, const std::string& cause) {
  if (share < 0.2 || d.activity[Share::busy] < 0.05) return {};
  const std::string clocks =
      d.busy_clock_mhz && d.device.max_clock_mhz
          ? format(": the clock averaged {:.0f} of {:.0f} MHz", *d.busy_clock_mhz, *d.device.max_clock_mhz)
          : "";
  return format("The GPU was held back by {} for {:.0f}% of the time that it worked{}.", cause, 100 * share,
                clocks);
}

Text power_capped(const DeviceSummary& d) {
  return held_back(
      d, d.capped_share,
      d.device.power_limit_w ? format("its {:.0f} W power cap", *d.device.power_limit_w) : "its power cap");
}

Text too_hot(const DeviceSummary& d) { return held_back(d, d.hot_share, "heat"); }

Text shared(const DeviceSummary& d) {
  if (!d.used || d.shared != true || !d.own_activity[Share::busy]) return {};
  const double others = d.activity[Share::busy].value_or(0) - *d.own_activity[Share::busy];
  if (others < 0.02) return {};
  return format(
      "Other processes kept this GPU busy for {:.0f}% of the run. Your figures leave their work out.",
      100 * others);
}

Text counters_cost(const DeviceSummary& d) {
  const MaybeEstimate& extra = d.energy.parts[Part::profiler];
  if (!d.used || !d.energy.total || (extra && extra->value == 0)) return {};
  const std::optional<Level>& open = d.levels[LevelKind::open];
  const std::optional<Level>& profiled = d.levels[LevelKind::profiled];
  const std::string amount =
      open && profiled ? format("{:.0f} W", profiled->watts.value - open->at(profiled->temperature_c).value)
                       : "power";
  return format(
      "Sampling counters added {} to the board while a context was open. That is not billed as your work.",
      amount);
}

Text sensors_disagree(const DeviceSummary& d) {
  if (!d.counter_disagreement) return {};
  return format(
      "The card's energy counter read {:.2f} times its integrated power. The figures use the power readings, "
      "and their errors allow for the difference.",
      *d.counter_disagreement);
}

Text module_scope(const DeviceSummary& d) {
  if (d.device.kind != DeviceKind::gpu || d.device.scope != "module") return {};
  return "This sensor covers the whole module, CPU and its memory included, so no CPU energy is added to it.";
}

const TraceSummary* trace_of(const Summary& summary, const DeviceSummary& d) {
  const auto trace = std::ranges::find(summary.traces, d.device.id, &TraceSummary::device);
  return trace != summary.traces.end() && trace->span_s >= kEnoughTrace_s ? &*trace : nullptr;
}

Text small_grids(const Summary& summary, const DeviceSummary& d, const TraceSummary& trace) {
  if (trace.small_grid_share < 0.25 || !d.device.sm_count) return {};
  // Libraries size some grids to just under the SM count, on purpose.
  const auto worst = std::ranges::find_if(summary.kernels, [&](const WorkSummary& kernel) {
    return kernel.device == trace.device && kernel.mean_blocks &&
           *kernel.mean_blocks <= *d.device.sm_count / 2;
  });
  if (worst == summary.kernels.end() || worst->time_s < 0.05 * trace.kernel_s) return {};
  return format(
      "{:.0f}% of kernel time had fewer blocks than the {:.0f} SMs, and counts as busy all the same. The "
      "longest such kernel is {}, with a grid of {:.0f}.",
      percent(trace.small_grid_share), *d.device.sm_count, shortened(worst->name, 60), *worst->mean_blocks);
}

Text launch_gaps(const Summary&, const DeviceSummary&, const TraceSummary& trace) {
  const double share = trace.short_gaps_s / (trace.short_gaps_s + trace.kernel_s + trace.copy_s);
  if (share < 0.2 || trace.launches < 100) return {};
  return format(
      "Launch-bound: while work was being issued, the GPU spent {:.0f}% of the time in gaps under 1 ms "
      "between "
      "kernels that averaged {:.0f} us. CUDA graphs, fused kernels or larger batches would close them.",
      100 * share, 1e6 * (trace.kernel_s + trace.overlap_s) / trace.launches);
}

Text copies(const Summary&, const DeviceSummary&, const TraceSummary& trace) {
  const double share = trace.copy_s / (trace.kernel_s + trace.copy_s);
  if (share < 0.2 || trace.copy_s < kEnoughTrace_s) return {};
  return format(
      "Copies and memsets, with no kernel beside them, took {:.0f}% of the GPU's working time. Keep data on "
      "the GPU, or copy from pinned memory on a stream of its own.",
      100 * share);
}

struct TraceRule {
  const char* id;
  Text (*test)(const Summary&, const DeviceSummary&, const TraceSummary&);
};

constexpr std::array kTraceRules{
    TraceRule{"small_grids", small_grids},
    TraceRule{"launch_gaps", launch_gaps},
    TraceRule{"copies", copies},
};

struct Rule {
  const char* id;
  Text (*test)(const DeviceSummary&);
};

constexpr std::array kRules{
    Rule{"few_sms", few_sms},
    Rule{"memory_bound", memory_bound},
    Rule{"tensor_unused", tensor_unused},
    Rule{"waited_on_host", waited_on_host},
    Rule{"power_capped", power_capped},
    Rule{"too_hot", too_hot},
    Rule{"shared", shared},
    Rule{"counters_cost", counters_cost},
    Rule{"sensors_disagree", sensors_disagree},
    Rule{"module_scope", module_scope},
};

}  // namespace

std::vector<Finding> find(const Summary& summary) {
  std::vector<Finding> findings;
  for (const DeviceSummary& device : summary.devices) {
    const std::string prefix = summary.devices.size() > 1 ? format("GPU {}: ", device.device.id) : "";
    for (const Rule& rule : kRules) {
      if (const Text text = rule.test(device)) findings.push_back({rule.id, prefix + *text});
    }
    const TraceSummary* trace = trace_of(summary, device);
    for (const TraceRule& rule : kTraceRules) {
      const Text text = trace != nullptr ? rule.test(summary, device, *trace) : std::nullopt;
      if (text) findings.push_back({rule.id, prefix + *text});
    }
  }
  add_board_findings(summary, findings);
  return findings;
}

}  // namespace gpuscope
