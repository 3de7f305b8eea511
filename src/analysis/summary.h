#pragma once

// What analysis concludes. Views only format it; docs/json.md describes each field.

#include <map>
#include <string>
#include <vector>

#include "analysis/energy_split.h"
#include "samples/trace.h"

namespace gpuscope {

using TextByKey = std::map<std::string, std::string>;

inline std::string text_at(const TextByKey& texts, const std::string& key,
                           const std::string& otherwise = "") {
  const auto found = texts.find(key);
  return found != texts.end() ? found->second : otherwise;
}

struct GaugeFigures {
  double mean = 0;
  double latest = 0;
};

/// A device or a power domain over some time.
struct DeviceSummary {
  Device device;
  double start_s = 0;  ///< Since the start of the run.
  double duration_s = 0;
  bool used = false;  ///< The measured processes held a context on it.
  std::optional<bool> shared;
  Activity activity;
  Activity own_activity;
  Activity activity_while_busy;
  Maybe mean_w;
  Maybe peak_w;
  EnergySplit energy;
  Levels levels;
  Maybe peak_memory_bytes;
  Maybe peak_own_memory_bytes;
  Maybe clock_mhz;
  Maybe busy_clock_mhz;  ///< While work ran.
  Maybe memory_clock_mhz;
  Maybe temperature_c;
  Maybe video;
  double own_context_s = 0;
  double capped_share = 0;  ///< Of the time that work ran.
  double hot_share = 0;
  std::vector<std::string> throttle_reasons;
  Maybe counter_disagreement;
  TextByKey sources;
  TextByKey bounds;
  TextByKey unavailable;
  TextByKey info;
  std::map<std::string, GaugeFigures> gauges;  ///< Means are over the whole window.
  std::map<int, double> seconds_at_mhz;        ///< Over the whole window.
};

enum class Answer { yes, no, unknown };
constexpr auto names(Answer) { return name_list("yes", "no", "unknown"); }

/// The rungs of the ladder, lowest first.
enum class Stage { none, driver, library, initialised, context, memory, kernels, busy };
constexpr auto names(Stage) {
  return name_list("none", "driver", "library", "initialised", "context", "memory", "kernels", "busy");
}

struct Verdict {
  Answer gpu_used = Answer::unknown;
  Stage stage = Stage::none;
  Maybe busy_share;
  std::string cause;  ///< A stable id, or empty.
  std::vector<std::string> evidence;
  std::string fix;
};

/// A kernel, a kind of copy, or a range, over all its instances.
struct WorkSummary {
  std::string name;
  std::string full_name;  ///< A kernel's demangled signature; a range with those that enclose it.
  OperationKind kind = OperationKind::kernel;
  int device = kNoDevice;
  int pid = 0;
  int64_t count = 0;
  double time_s = 0;  ///< On the GPU.
  Maybe host_time_s;  ///< Ranges only.
  Maybe mean_blocks;  ///< Kernels only.
  Activity activity;  ///< While it ran.
  Maybe activity_error;
  std::vector<std::string>
      group;  ///< Kernels that counters could not tell from this one, which share `activity`.
  MaybeEstimate total_j;
  MaybeEstimate work_j;
  TextByKey unavailable;
};

/// How traced time on one device divides up, from its first operation to its last.
struct TraceSummary {
  int device = 0;
  int64_t launches = 0;
  double span_s = 0;
  double kernel_s = 0;      ///< Some kernel ran.
  double copy_s = 0;        ///< Only copies or memsets ran.
  double short_gaps_s = 0;  ///< Nothing ran, for under a millisecond at a time.
  double overlap_s = 0;     ///< Kernel time beyond `kernel_s`: streams that ran together.
  Maybe small_grid_share;   ///< Of kernel time, with fewer blocks than SMs.
  Maybe resolved_share;     ///< Of kernel time, with activity known for it or its small group.
};

struct Finding {
  std::string id;
  std::string text;
};

struct Summary {
  Session session;
  std::optional<int64_t> started_unix_ns;
  std::optional<int> exit_code;
  double duration_s = 0;
  Verdict verdict;
  std::vector<DeviceSummary> devices;  ///< After `run` or `attach`, the GPUs that it used; otherwise all.
  std::vector<DeviceSummary> unused_devices;
  std::vector<DeviceSummary> power_domains;
  std::vector<WorkSummary> kernels;  ///< Longest first.
  std::vector<WorkSummary> ranges;
  std::vector<TraceSummary> traces;
  std::vector<Finding> findings;
  std::map<std::string, int64_t> data_loss;
  TextByKey unavailable;  ///< Reasons that concern no one device: "devices", "kernels", "counters".
  TextByKey info;

  /// Null if there is no such GPU, used or not, and no such domain.
  const DeviceSummary* device(int id) const {
    for (const auto* list : {&devices, &unused_devices, &power_domains}) {
      for (const DeviceSummary& figures : *list) {
        if (figures.device.id == id) return &figures;
      }
    }
    return nullptr;
  }
};

}  // namespace gpuscope
