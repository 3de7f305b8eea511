#pragma once

#include "views/top/canvas.h"
#include "views/top/controls.h"

struct screen;

namespace gpuscope {

/// Takes over the terminal, and gives it back as it was, even after a crash. There is only one at a time.
class Terminal {
 public:
  /// Throws Error if stdin and stdout are not a terminal that can show a full screen.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  /// An empty frame of the present size.
  top::Canvas canvas() const;
  void show(const top::Canvas& canvas);
  /// Sleeps until a key, a resize, a signal or input on `fd`, and returns the keys; nothing once the
  /// terminal is gone.
  std::optional<std::vector<top::Key>> wait(int fd);

 private:
  screen* screen_ = nullptr;
  bool unicode_ = false;
  bool color_ = false;
};

}  // namespace gpuscope
