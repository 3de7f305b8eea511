#include "helper/counter_sets.h"

#include <algorithm>
#include <cmath>

#include "util/text.h"

namespace gpuscope {
namespace {

using Names = std::vector<std::string_view>;

/// Counters whose shares of their peaks add up to a Share, or with `parallel` average to it.
struct Figure {
  Share share;
  Names counters;
  bool parallel = false;
};

struct Recipe {
  /// One of NVIDIA's ready-made groups, whose members fit a pass together where their plain names do not.
  std::string_view group;
  std::string_view tensor;
  Names fp32;  ///< The FMA pipe, or its two halves.
  bool take_turns = false;
};

constexpr std::string_view kTensor = "sm__pipe_tensor_cycles_active_realtime";
constexpr std::string_view kAdaTensor = "sm__pipe_tensor_cycles_active_realtime_v2";
constexpr std::string_view kTensorOrFp16 = "sm__pipe_shared_cycles_active_realtime";
constexpr std::string_view kFma = "sm__inst_executed_pipe_fma_realtime";
constexpr std::string_view kFmaCycles = "sm__pipe_fma_cycles_active_realtime";
constexpr std::string_view kFmaHeavy = "sm__inst_executed_pipe_fmaheavy_realtime";
constexpr std::string_view kFmaLite = "sm__inst_executed_pipe_fmalite_realtime";
constexpr std::string_view kSmActive = "sm__cycles_active";

std::vector<Recipe> recipes() {
  return {
      {"TriageCompute", kTensor, {kFma}},        // Hopper
      {"TriageCompute", kTensor, {kFmaCycles}},  // Blackwell, data centre
      {"TriageA", kTensorOrFp16, {kFma}},        // Turing
      {"", kTensor, {kFma}},                     // A100
      {"", kAdaTensor, {kFmaHeavy, kFmaLite}},   // Ada
      {"", kTensor, {kFmaHeavy, kFmaLite}},      // The rest of Ampere
      {"", kTensor, {kFmaCycles}},               // The rest of Blackwell
      // An RTX 4090 has been seen to accept tensor and FMA counters together, then fail to decode them.
      {"", kAdaTensor, {kFmaHeavy, kFmaLite}, true},
      {"", kTensor, {kFmaHeavy, kFmaLite}, true},
      {"", kTensor, {"sm__inst_executed_pipe_fma"}, true},  // Thor
  };
}

// Each share takes the first of its entries that still fits the pass. Resident warps are left out: on an
// H100 their counter read 7% where GPM read 93%.
std::vector<Figure> extras() {
  return {
      {Share::busy, {"gr__cycles_active"}},
      {Share::sm, {kSmActive}},
      {Share::dram, {"dramc__read_throughput", "dramc__write_throughput"}},
      {Share::dram, {"dram__read_throughput", "dram__write_throughput"}},
      {Share::integer, {"sm__inst_executed_pipe_alu_realtime"}},
      {Share::fp64, {"sm__pipe_fp64_cycles_active_realtime"}},
      {Share::fp64, {"sm__pipe_fp64_cycles_active"}},
  };
}

CounterSet::Host open_host(const Chip& chip) {
  return CounterSet::Host(
      CUPTI_CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                 .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING, .pChipName = chip.name.c_str(),
                 .pCounterAvailabilityImage = chip.availability.empty() ? nullptr : chip.availability.data())
          .pHostObject);
}

/// Builds one set, from the counters of one group.
struct Builder {
  const Chip& chip;
  const std::vector<std::string>& known;
  std::string_view group;
  std::unique_ptr<CounterSet> set;

  /// Adds a figure if it fits.
  bool add(const Figure& figure) {
    std::vector<Term> terms = set ? set->terms() : std::vector<Term>();
    if (std::ranges::count(terms, figure.share, &Term::share) > 0) return false;
    for (const std::string_view counter : figure.counters) {
      const std::string ending = format(".{}.{}", group, counter);
      const auto name = std::ranges::find_if(
          known, [&](const std::string& n) { return group.empty() ? n == counter : n.ends_with(ending); });
      if (name == known.end()) return false;
      terms.push_back({*name + ".avg.pct_of_peak_sustained_elapsed", figure.share,
                       0.01 / (figure.parallel ? figure.counters.size() : 1)});
      if (counter == kSmActive) terms.push_back({*name + ".avg.peak_sustained_elapsed"});
    }
    std::unique_ptr<CounterSet> larger = CounterSet::schedule(chip, std::move(terms));
    if (!larger) return false;
    set = std::move(larger);
    return true;
  }
};

}  // namespace

void CounterSet::HostCloser::operator()(CUpti_Profiler_Host_Object* host) const {
  CUPTI_TRY(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = host);
}

std::unique_ptr<CounterSet> CounterSet::schedule(const Chip& chip, std::vector<Term> terms) {
  auto set = std::make_unique<CounterSet>();
  set->host_ = open_host(chip);
  set->terms_ = std::move(terms);
  for (const Term& term : set->terms_) set->metrics_.push_back(term.metric.c_str());
  CUpti_Profiler_Host_Object* const host = set->host_.get();
  if (!CUPTI_TRY(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
                 .pHostObject = host, .ppMetricNames = set->metrics_.data(),
                 .numMetrics = set->metrics_.size())) {
    return nullptr;
  }
  std::vector<uint8_t>& config = set->config_;
  config.resize(CUPTI_CALL(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params,
                           .pHostObject = host)
                    .configImageSize);
  CUPTI_CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = host,
             .configImageSize = config.size(), .pConfigImage = config.data());
  const auto passes = CUPTI_CALL(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
                                 .configImageSize = config.size(), .pConfigImage = config.data());
  if (passes.numOfPasses != 1) return nullptr;
  return set;
}

Activity CounterSet::evaluate(std::span<const uint8_t> image, size_t index, Nanos duration) {
  std::vector<double> values(terms_.size());
  CUPTI_CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
             .pHostObject = host_.get(), .pCounterDataImage = image.data(),
             .counterDataImageSize = image.size(), .rangeIndex = index, .ppMetricNames = metrics_.data(),
             .numMetrics = metrics_.size(), .pMetricValues = values.data());
  constexpr double kMostCyclesPerNs = 4;
  Activity shares;
  bool cycles_possible = true;
  for (size_t i = 0; i < values.size(); ++i) {
    if (const std::optional<Share> share = terms_[i].share) {
      shares[*share] = shares[*share].value_or(0) + terms_[i].weight * values[i];
    } else if (values[i] > kMostCyclesPerNs * duration) {
      cycles_possible = false;
    }
  }
  // A counter that the card withholds reads NaN. And every SM figure is a ratio to the SMs' elapsed cycles,
  // so it is worthless in a sample that claims more cycles than any clock gives.
  for (const Share share : every<Share>()) {
    Maybe& value = shares[share];
    const bool believable = cycles_possible || share == Share::busy || share == Share::dram;
    value = value && std::isfinite(*value) && believable ? Maybe(std::clamp(*value, 0.0, 1.0)) : std::nullopt;
  }
  return shares;
}

Planner::Planner(Chip chip, bool lean) : chip_(std::move(chip)), lean_(lean) {
  const CounterSet::Host host = open_host(chip_);
  for (const CUpti_MetricType type : {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    const auto list = CUPTI_CALL(cuptiProfilerHostGetBaseMetrics, CUpti_Profiler_Host_GetBaseMetrics_Params,
                                 .pHostObject = host.get(), .metricType = type);
    known_.insert(known_.end(), list.ppMetricNames, list.ppMetricNames + list.numMetrics);
  }
}

std::optional<Plan> Planner::next() {
  const std::vector<Recipe> all = recipes();
  while (tried_ < all.size()) {
    const Recipe& recipe = all[tried_++];
    Builder first{chip_, known_, recipe.group};
    Builder second{chip_, known_, recipe.group};
    if (!first.add({Share::tensor, {recipe.tensor}}) ||
        !(recipe.take_turns ? second : first).add({Share::fp32, recipe.fp32, true})) {
      continue;
    }
    Plan plan{.tensor_counts_fp16 = recipe.tensor == kTensorOrFp16};
    for (Builder* builder : {&first, &second}) {
      if (!builder->set) continue;
      for (const Figure& figure : extras()) {
        const bool with_tensor_alone = recipe.take_turns && builder == &first;
        if (!(with_tensor_alone || lean_) || std::ranges::count(kMathPipes, figure.share) == 0)
          builder->add(figure);
      }
      plan.turns.push_back(std::move(builder->set));
    }
    return plan;
  }
  return std::nullopt;
}

}  // namespace gpuscope
