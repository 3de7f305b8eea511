#include "cli/progress.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "util/clock.h"
#include "util/files.h"
#include "util/text.h"
#include "util/threads.h"
#include "views/units.h"

namespace gpuscope {
namespace {

constexpr std::chrono::milliseconds kFirstShown(1000);
constexpr std::chrono::milliseconds kRedrawn(200);
constexpr size_t kBarWidth = 20;

// A background job must not write over the prompt.
bool in_foreground() { return tcgetpgrp(STDERR_FILENO) == getpgrp(); }

}  // namespace

struct Progress::Line {
  std::mutex mutex;
  std::condition_variable ended;
  bool over = false;
  std::string label;
  Maybe done;
  Nanos began = now();
  std::thread ticker;

  std::string text() const {
    const TextStyle style = style_for(STDERR_FILENO);
    std::string figures = format("  {:.0f} s", to_seconds(now() - began));
    if (done) figures = format("  {} {:3.0f}%{}", bar(*done, kBarWidth, style), 100 * *done, figures);
    // A line that wrapped could not be erased.
    constexpr size_t kFiguresWidth = kBarWidth + 18;
    if (style.width < kFiguresWidth + 10) return shortened(label, style.width - 1);
    return shortened(label, style.width - kFiguresWidth) + figures;
  }

  void tick() {
    std::unique_lock lock(mutex);
    bool shown = false;
    for (auto pause = kFirstShown; !ended.wait_for(lock, pause, [&] { return over; }); pause = kRedrawn) {
      if (in_foreground()) shown |= write_all(STDERR_FILENO, format("\r{}\x1b[K\r", text()));
    }
    if (shown && in_foreground()) write_all(STDERR_FILENO, "\r\x1b[K");
  }
};

Progress::Progress(std::string label) {
  const char* terminal = getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb")) return;
  line_ = std::make_unique<Line>();
  line_->label = std::move(label);
  line_->ticker = quiet_thread([line = line_.get()] { line->tick(); });
}

Progress::~Progress() {
  if (!line_) return;
  {
    const std::lock_guard lock(line_->mutex);
    line_->over = true;
  }
  line_->ended.notify_one();
  line_->ticker.join();
}

void Progress::update(Maybe done) {
  if (!line_) return;
  const std::lock_guard lock(line_->mutex);
  line_->done = done ? Maybe(std::clamp(*done, 0.0, 1.0)) : std::nullopt;
}

void Progress::relabel(std::string label) {
  if (!line_) return;
  const std::lock_guard lock(line_->mutex);
  line_->label = std::move(label);
}

}  // namespace gpuscope
