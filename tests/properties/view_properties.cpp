#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/lanes.h"
#include "views/top/screen.h"

namespace gpuscope {
namespace {

Tally slice_of(Nanos start, Nanos end, double watts) {
  Tally slice{.start = start, .end = end};
  PhaseTally& phase = slice.phases[Phase::others_work];
  phase.seconds = to_seconds(end - start);
  phase.power.add(watts, phase.seconds);
  phase.activity[Share::busy].add(watts / 1000, phase.seconds);
  return slice;
}

LiveState any_state() {
  LiveState state{.elapsed_s = 5};
  for (int id = *rc::gen::inRange(0, 20); id-- > 0;) {
    const bool domain = *rc::gen::inRange(0, 4) == 0;
    LiveDevice device{{.device = {.id = id, .name = *rc::gen::arbitrary<std::string>()}}, History(kSecond)};
    device.latest.mean_w = 300;
    device.history.add(slice_of(0, 600 * kSecond, 300));
    (domain ? state.domains : state.gpus).emplace(id, std::move(device));
    state.processes.push_back(
        {.device = id, .identity = {.pid = id, .command = *rc::gen::arbitrary<std::string>()}});
  }
  return state;
}

RC_GTEST_PROP(LiveView, StaysOnTheScreenAndPrintableAtAnySizeAfterAnyKeys, ()) {
  const LiveState state = any_state();
  const int width = *rc::gen::resize(100, rc::gen::inRange(1, 300));
  const int height = *rc::gen::resize(100, rc::gen::inRange(1, 70));
  top::Controls controls;
  const std::u32string keys =
      U"0159a+-sSr/x\n\t ?" + std::u32string{top::key::kDown, top::key::kLeft, top::key::kEscape};
  for (const size_t key :
       *rc::gen::container<std::vector<size_t>>(rc::gen::inRange<size_t>(0, keys.size()))) {
    controls.press(keys[key], state);
  }
  top::Canvas canvas(width, height, false);
  top::draw_screen(canvas, state, controls, "");
  RC_ASSERT(!canvas.strokes().empty());
  for (const top::Stroke& stroke : canvas.strokes()) {
    RC_ASSERT(stroke.x >= 0 && stroke.x + static_cast<int>(stroke.text.size()) <= width);
    RC_ASSERT(stroke.y >= 0 && stroke.y < height);
    for (const wchar_t character : stroke.text) RC_ASSERT(character >= ' ' && character <= '~');
  }
}

RC_GTEST_PROP(History, ShowsASteadyLoadAsSteadyHoweverItIsSliced, ()) {
  History history(kSecond);
  Nanos time = 0;
  for (const Nanos length : *rc::gen::nonEmpty(rc::gen::container<std::vector<Nanos>>(
           rc::gen::element(kMillisecond, 100 * kMillisecond, kSecond, 10 * kSecond, 9000 * kSecond)))) {
    history.add(slice_of(time, time + length, 250));
    time += length;
  }
  for (size_t zoom = 0; zoom < kZoomSteps.size(); ++zoom) {
    const std::vector<HistoryPoint> points = history.recent(zoom, 400);
    RC_ASSERT(std::abs(std::min(400.0, to_seconds(time) / kZoomSteps[zoom]) - points.size()) <= 1);
    for (const HistoryPoint& point : points) RC_ASSERT(std::abs(point.watts.value_or(0) - 250) < 1e-6);
  }
}

TEST(Lanes, CrowdsKeepTheCountAndTimeOfOperationsAndLeaveLongOnesAlone) {
  Batch batch;
  Nanos time = 0, covered = 0;
  for (int i = 0; i < 100'000; ++i) {
    const Nanos length = i == 54'321 ? kSecond : 1000 + i % 7 * 500;
    batch.add(Operation{.start = time, .end = time + length, .stream = i % 3, .name = i == 54'321 ? 2U : 1U});
    time += length + 300, covered += length;
  }
  Lanes lanes;
  lanes.add(batch, {0, 0, kNever});
  Span all{.count = 0};
  size_t spans = 0;
  for (const auto& [key, lane] : lanes.all()) {
    spans += lane.size();
    for (const Span& span : lane) {
      all.count += span.count, all.covered += span.covered;
      EXPECT_EQ(span.name, span.covered == kSecond ? 2 : 1);
    }
  }
  EXPECT_LE(spans, 20'000U);
  EXPECT_EQ(all.count, 100'000);
  EXPECT_EQ(all.covered, covered);
}

}  // namespace
}  // namespace gpuscope
