#include "helper/sampler.h"

#include <cstdlib>

#include "sources/counters/protocol.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Changing sets takes about 0.1 s. With turns this long, every second still has both figures.
constexpr Nanos kTurn = 350 * kMillisecond;
constexpr Nanos kLongestSilence = 3 * kSecond;
// A session that lasts this long has shown that its set works.
constexpr Nanos kProven = 5 * kSecond;
constexpr int kTriesForEachPlan = 3;

Chip read_chip(size_t ordinal) {
  Chip chip{
      CUPTI_CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, .deviceIndex = ordinal).pChipName};
  auto query = CUPTI_CALL(cuptiPmSamplingGetCounterAvailability,
                          CUpti_PmSampling_GetCounterAvailability_Params, .deviceIndex = ordinal);
  chip.availability.resize(query.counterAvailabilityImageSize);
  query.pCounterAvailabilityImage = chip.availability.data();
  call_cupti("cuptiPmSamplingGetCounterAvailability", query);
  return chip;
}

}  // namespace

Sampler::Sampler(int device, size_t ordinal, Nanos period, bool lean, Batch& batch)
    : device_(device), ordinal_(ordinal), period_(period), chip_(read_chip(ordinal)), planner_(chip_, lean) {
  if (!adopt_next_plan(batch)) {
    throw Error(format("this CUPTI has no tensor and FMA counters for {}; try a newer one", chip_.name));
  }
  start_session();
}

bool Sampler::adopt_next_plan(Batch& batch) {
  std::optional<Plan> plan = planner_.next();
  if (!plan) return false;
  plan_ = std::move(*plan);
  turn_ = 0;
  failures_ = 0;
  explain_missing_shares(device_, format("not among the counters that are sampled on {}", chip_.name), batch);
  EnumMap<Share, bool> sampled;
  sampled[Share::cuda_cores] = true;
  for (const auto& set : plan_.turns) {
    for (const Term& term : set->terms()) sampled[term.share.value_or(Share::sm)] = true;
  }
  for (const Share share : every<Share>()) {
    if (sampled[share]) batch.add(Note{device_, NoteKind::absent, format("activity.{}", name_of(share)), ""});
  }
  // The busiest pipe may be one that is not sampled.
  const bool all_pipes = sampled[Share::fp64] && sampled[Share::integer];
  if (!all_pipes) batch.add(Note{device_, NoteKind::bound, "activity.cuda_cores", "lower"});
  if (plan_.tensor_counts_fp16) batch.add(Note{device_, NoteKind::bound, "activity.tensor", "upper"});
  if (plan_.turns.size() > 1) {
    batch.add(
        Note{device_, NoteKind::info, "counters",
             format("tensor and CUDA-core counters take turns, since this {} cannot sample both at once",
                    chip_.name)});
  }
  return true;
}

void Sampler::start_session() {
  session_.emplace(ordinal_, chip_.name, *plan_.turns[turn_], period_);
  session_start_ = now();
  first_of_session_ = true;
}

void Sampler::add(const PmSample& sample, Batch& batch) {
  // The first sample reaches back to before sampling began.
  if (std::exchange(first_of_session_, false)) return;
  // CUPTI may or may not follow a step of the wall clock: take the offset that keeps the samples in line.
  const auto misfit = [&](Nanos offset) { return std::abs(sample.start - offset - last_end_); };
  const Nanos present = wall_offset();
  if (misfit(present) + kMillisecond < misfit(wall_offset_)) wall_offset_ = present;
  const Nanos start = sample.start - wall_offset_;
  const Nanos end = sample.end - wall_offset_;
  if (start < last_end_ - period_ / 2 || end <= last_end_ || end > now() + kSecond) return;
  if (!std::exchange(gap_intended_, false) && start - last_end_ >= kMillisecond) {
    batch.add(Loss{"counter_gap_ms", (start - last_end_) / kMillisecond});
  }
  batch.add(
      ActivityReading{std::max(start, last_end_), end, device_, ActivitySource::counters, sample.shares});
  last_end_ = end;
  flowing_ = true;
}

void Sampler::collect(Batch& batch) {
  try {
    if (!session_) return start_session();
    for (const PmSample& sample : session_->drain()) add(sample, batch);
    if (now() - std::max(last_end_, session_start_) > kLongestSilence) {
      throw Error("CUPTI gives no samples, or none with a believable time");
    }
    const bool turn_over = plan_.turns.size() > 1 && last_end_ - session_start_ > kTurn;
    if (last_end_ - session_start_ > kProven || (turn_over && turn_ + 1 == plan_.turns.size())) failures_ = 0;
    if (!turn_over) return;
    turn_ = (turn_ + 1) % plan_.turns.size();
    gap_intended_ = true;
    start_session();
  } catch (const Error&) {
    session_.reset();
    if (++failures_ >= kTriesForEachPlan && !adopt_next_plan(batch)) throw;
  }
}

}  // namespace gpuscope
