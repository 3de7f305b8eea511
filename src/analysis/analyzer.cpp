#include "analysis/analyzer.h"

#include <algorithm>
#include <cmath>

#include "analysis/findings.h"
#include "analysis/trace/trace_fold.h"
#include "analysis/untraced_ranges.h"
#include "analysis/verdict/verdict_fold.h"

namespace gpuscope {
namespace {

constexpr Nanos kSlice = 100 * kMillisecond;
// Whose a slice is depends on the polls and the witness's reports just after it.
constexpr Nanos kLookAhead = 600 * kMillisecond;
// How long after a burst the power readings still tell of it.
constexpr Nanos kBurstTail = 700 * kMillisecond;
// A hole in the readings that is longer than this is stepped over in one slice.
constexpr Nanos kLongGap = 60 * kSecond;
// No batch holds readings for this many slices, so only a damaged stamp asks for them.
constexpr int64_t kMostSlices = 100'000;

}  // namespace

Analyzer::Analyzer(AnalysisOptions options)
    : options_(std::move(options)),
      trace_(std::make_unique<TraceFold>()),
      untraced_(std::make_unique<UntracedRanges>()),
      verdict_(std::make_unique<VerdictFold>()) {}
Analyzer::Analyzer(Analyzer&&) noexcept = default;
Analyzer& Analyzer::operator=(Analyzer&&) noexcept = default;
Analyzer::~Analyzer() = default;

Nanos Analyzer::slice_length() const {
  return session_.mode == Mode::import ? std::max(kSlice, session_.period) : kSlice;
}
Nanos Analyzer::window_start() const { return start_ == kNever ? kNever : start_ + options_.from; }
Nanos Analyzer::window_end() const { return std::min(end_, start_ + options_.to); }

void Analyzer::add_facts(const Batch& batch) {
  for (const Session& session : batch.all<Session>()) session_ = session;
  for (const Event& event : batch.all<Event>()) {
    if (event.kind == EventKind::start) start_ = event.time, started_unix_ns_ = event.value;
    if (event.kind == EventKind::end) end_ = event.time, exit_code_ = event.value;
  }
  for (const Device& device : batch.all<Device>()) {
    if (!tracks_.contains(device.id))
      tracks_.emplace(device.id, Track{DeviceFold(device, session_), {}, {}, {}, {}, {}, {}});
  }
  for (const Note& note : batch.all<Note>()) {
    TextByKey& notes = notes_[note.device][note.kind];
    note.text.empty() ? void(notes.erase(note.key)) : void(notes[note.key] = note.text);
  }
  for (const Loss& loss : batch.all<Loss>()) losses_[loss.name] += loss.count;
  for (const Evidence& evidence : batch.all<Evidence>()) gpu_touched_ |= evidence.clue == Clue::cuda_starting;
  for (const ProcessReading& process : batch.all<ProcessReading>())
    gpu_touched_ |= process.owner != Owner::other;
  for (const Gauge& gauge : batch.all<Gauge>()) {
    const auto track = tracks_.find(gauge.device);
    if (track == tracks_.end() || gauge.time > window_end()) continue;
    auto& [mean, latest] = track->second.gauges[gauge.name];
    if (gauge.time >= window_start()) mean.add(gauge.value, 1);
    latest = gauge.value;
  }
  if (!options_.track_processes) return;
  for (const ProcessIdentity& identity : batch.all<ProcessIdentity>()) {
    if (identities_.insert_or_assign(identity.pid, identity).second) continue;
    for (auto& [id, track] : tracks_) track.ledger.forget(identity.pid);
  }
  if (batch.all<StateReading>().empty()) return;
  for (const ProcessReading& process : batch.all<ProcessReading>()) {
    if (const auto known = identities_.find(process.pid); known != identities_.end())
      known->second.time = process.time;
  }
  std::erase_if(identities_, [&](const auto& entry) { return entry.second.time < settled_ - kLongGap; });
}

void Analyzer::add(const Batch& batch) {
  add_facts(batch);
  verdict_->add(batch);
  trace_->add(batch, window_start(), window_end());
  untraced_->add(batch, window_start(), window_end());
  for (auto& [id, track] : tracks_) {
    const std::vector<PowerPoint> points = track.fold.add(batch);
    trace_->add_power(id, points, track.fold.power());
  }

  Nanos first = kNever;
  const auto note_time = [&](Nanos time) {
    first = std::min(first, time), latest_reading_ = std::max(latest_reading_, time);
  };
  for (const StateReading& state : batch.all<StateReading>()) note_time(state.time);
  for (const EnergyReading& reading : batch.all<EnergyReading>()) note_time(reading.time);
  for (const PowerReading& reading : batch.all<PowerReading>()) {
    if (reading.sensor != Sensor::ring)
      note_time(reading.time);  // The ring's history is no part of the fold.
  }
  if (settled_ == -kNever && std::min(first, start_) != kNever) settled_ = std::min(first, start_);
  if (first != kNever && first - settled_ > kLongGap + 3 * session_.period) {
    settle(std::min(mark_, first));
    const Nanos resume =
        std::min(first, settled_ < window_start() ? window_start() : std::max(settled_, window_end()));
    if (resume > settled_) {
      for (auto& [id, track] : tracks_) settle_slice(track, settled_, resume);
      settled_ = resume;
    }
  }
  mark_ = std::max(mark_, std::min(batch.mark, std::max(latest_reading_, settled_) + kLongGap));
  const bool shared =
      std::ranges::any_of(tracks_, [](const auto& entry) { return entry.second.fold.occupants().shared(); });
  // Nobody waits for the slices of a run, so it can hear out a process that the driver misses for long.
  const Nanos shared_look_ahead = session_.mode == Mode::run ? 2 * kShareReach : kShareReach;
  settle(mark_ - (session_.mode == Mode::watch ? 0 : shared ? shared_look_ahead : kLookAhead));
  trace_->advance(settled_);
}

void Analyzer::finish() {
  finished_ = true;
  if (end_ == kNever && session_.has_program()) losses_["recording_cut_short"] = 1;
  const Nanos last = std::max(latest_reading_, settled_) + kLongGap + session_.period;
  settle(end_ == kNever ? mark_ : std::min(last, std::max(end_, latest_reading_)));
  trace_->finish();
}

void Analyzer::settle(Nanos limit) {
  if (settled_ == -kNever) return;
  const Nanos length = slice_length();
  while (settled_ < limit) {
    const Nanos origin = start_ <= settled_ ? start_ : settled_;
    Nanos end = std::min(limit, settled_ + length - (settled_ - origin) % length);
    if ((limit - end) / length > kMostSlices) end = limit - kLongGap;
    for (const Nanos edge : {start_, window_start(), window_end()}) {
      if (edge > settled_) end = std::min(end, edge);
    }
    for (auto& [id, track] : tracks_) settle_slice(track, settled_, end);
    settled_ = end;
  }
  sharpen_window();
  untraced_->settle(*this, finished_ ? kNever : settled_ - kStretchMargin);
  if (finished_) return;
  for (auto& [id, track] : tracks_)
    track.fold.forget_before(settled_ - std::max({options_.keep, untraced_->keep(), 2 * session_.period}));
}

void Analyzer::settle_slice(Track& track, Nanos start, Nanos end) {
  const Tally slice = track.fold.settle(start, end, end <= start_);
  track.seen += slice;
  const int id = track.fold.device().id;
  trace_->add_slice(id, slice);
  note_spill(track, slice);
  if (start < window_start() || end > window_end()) return;
  track.window += slice;
  const Nanos middle = start + (end - start) / 2;
  const Census* census = track.fold.occupants().nearest(middle);
  if (census != nullptr && census->state.clock_mhz) {
    track.seconds_at_mhz[std::lround(*census->state.clock_mhz)] += to_seconds(end - start);
  }
  if (options_.track_processes)
    track.ledger.add(slice, track.fold.occupants().smoothed(middle, track.fold.activity()).value_or(Census{}),
                     basis(track));
  if (options_.on_slice) options_.on_slice(id, slice);
}

void Analyzer::note_spill(Track& track, const Tally& slice) const {
  const PowerSignal& power = track.fold.power();
  if (power.sensor() != Sensor::meter || session_.mode == Mode::attach) return;
  if (slice.start == start_ && options_.from == 0) track.spill.add_start(power, start_);
  if (slice.start >= end_ && window_end() == end_) track.spill.add_after(power, end_, slice.start, slice.end);
}

// Whoever asks for a short window is most likely cutting out a burst, and its ends then matter.
void Analyzer::sharpen_window() {
  const bool chosen = options_.to != kNever && options_.to - options_.from <= options_.keep - 2 * kBurstTail;
  if (!chosen || sharpened_ || start_ == kNever || (!finished_ && settled_ < window_end() + kBurstTail))
    return;
  sharpened_ = true;
  for (auto& [id, track] : tracks_) {
    if (track.window.empty()) continue;
    const Integral plain = track.fold.power().integrate(track.window.start, track.window.end);
    // After a hole in the recording, the window's readings are no longer held.
    if (std::abs(plain.power.seconds - track.window.whole().power.seconds) > 1e-6) continue;
    track.fold.sharpen(track.window);
  }
}

SplitBasis Analyzer::basis(const Track& track) const {
  return {track.fold.device().kind,
          track.fold.levels(),
          track.fold.gain(),
          &track.seen,
          track.fold.device().power_step_w.value_or(0),
          to_seconds(track.fold.power().response().tau)};
}

EnergySplit Analyzer::split(int device, const Tally& tally) const {
  return split_energy(tally, basis(tracks_.at(device)));
}

DeviceSummary Analyzer::describe(int device, const Tally& tally) const {
  const Track& track = tracks_.at(device);
  const auto notes = notes_.find(device);
  DeviceSummary figures =
      summarise_device(track.fold, notes != notes_.end() ? notes->second : Notes{}, basis(track), tally);
  if (!tally.empty() && start_ != kNever) figures.start_s = to_seconds(tally.start - start_);
  for (const auto& [name, gauge] : track.gauges) {
    figures.gauges[name] = {gauge.first.value().value_or(gauge.second), gauge.second};
  }
  figures.seconds_at_mhz = track.seconds_at_mhz;
  return figures;
}

Tally Analyzer::measure(int device, Nanos start, Nanos end) const {
  const DeviceFold& fold = tracks_.at(device).fold;
  Tally tally;
  for (Nanos from = start; from < end; from += kSlice)
    tally += fold.tally(from, std::min(end, from + kSlice));
  if (!tally.empty()) fold.sharpen(tally);
  return tally;
}

std::vector<ProcessFigures> Analyzer::processes() const {
  std::vector<ProcessFigures> all;
  for (const auto& [id, track] : tracks_) {
    for (ProcessFigures& figures : track.ledger.figures()) {
      const auto known = identities_.find(figures.identity.pid);
      if (known != identities_.end() && !figures.foreign) figures.identity = known->second;
      all.push_back(std::move(figures));
    }
  }
  return all;
}

std::vector<Device> Analyzer::devices() const {
  std::vector<Device> all;
  for (const auto& [id, track] : tracks_) all.push_back(track.fold.device());
  return all;
}

Summary Analyzer::summary() const {
  Summary summary;
  summary.session = session_;
  summary.started_unix_ns = started_unix_ns_;
  summary.exit_code = exit_code_;
  const Nanos end = std::min(window_end(), end_ != kNever ? end_ : settled_);
  if (end > window_start()) summary.duration_s = to_seconds(end - window_start());
  summary.data_loss = losses_;
  if (const auto general = notes_.find(kNoDevice); general != notes_.end()) {
    summary.unavailable = general->second[NoteKind::absent];
    summary.info = general->second[NoteKind::info];
  }
  for (const auto& [id, track] : tracks_) {
    Tally window = track.window;
    if (window.main_phase().power.seconds > 0) window.main_phase().power.sum += track.spill.joules();
    DeviceSummary figures = describe(id, window);
    const PhaseTally whole = track.window.whole();
    const bool maybe_used = track.window.phases[Phase::unclear].seconds > whole.seconds / 4;
    if (figures.device.kind == DeviceKind::domain) {
      summary.power_domains.push_back(std::move(figures));
    } else if (!session_.has_program() || figures.used || maybe_used ||
               figures.device.kind == DeviceKind::integrated) {
      if (track.fold.counter().resets() > 0)
        summary.data_loss["energy_counter_resets"] += track.fold.counter().resets();
      if (const int failures = track.fold.activity().counter_failures())
        summary.data_loss["counter_zeros_on_a_busy_gpu"] += failures;
      if (figures.bounds.contains("energy_j.total")) {
        summary.data_loss["power_gap_ms"] += std::lround(1e3 * (whole.seconds - whole.power.seconds));
      }
      summary.devices.push_back(std::move(figures));
    } else {
      summary.unused_devices.push_back(std::move(figures));
    }
  }
  trace_->describe(summary);
  untraced_->describe(*this, summary);
  summary.verdict = verdict_->decide(summary);
  summary.findings = find(summary);
  verdict_->qualify(summary);
  return summary;
}

}  // namespace gpuscope
