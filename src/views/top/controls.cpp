#include "views/top/controls.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <utility>

namespace gpuscope::top {
namespace {

constexpr int kPage = 10;

void type(Controls& controls, Key pressed) {
  std::u32string filter = utf8::utf8to32(controls.filter);
  if (pressed == key::kEscape) filter.clear();
  if (pressed == key::kErase && !filter.empty()) filter.pop_back();
  if (pressed >= ' ' && pressed != key::kErase && pressed < key::kUp) filter += pressed;
  controls.filter = utf8::utf32to8(filter);
  controls.typing = pressed != key::kEscape && pressed != key::kEnter;
  controls.scroll = 0;
}

/// Walks a ring of "all GPUs" and then each one.
std::optional<int> neighbour(std::optional<int> gpu, const LiveState& state, int step) {
  std::vector<std::optional<int>> ring{std::nullopt};
  for (const auto& [id, device] : state.gpus) ring.emplace_back(id);
  const size_t place = std::ranges::find(ring, gpu) - ring.begin();
  return ring[(place + ring.size() + step) % ring.size()];
}

}  // namespace

void Controls::press(Key pressed, const LiveState& state) {
  if (typing) return type(*this, pressed);
  if (std::exchange(help, false)) return;
  if (pressed >= '0' && pressed <= '9' && state.gpus.contains(pressed - '0')) gpu = pressed - '0';
  switch (pressed) {
    case 'q':
    case 'Q':
      quit = true;
      break;
    case 'h':
    case '?':
      help = true;
      break;
    case ' ':
    case 'p':
      paused = !paused;
      break;
    case key::kEscape:
      filter.clear();
      [[fallthrough]];
    case 'a':
      gpu.reset();
      break;
    case '\t':
    case key::kRight:
    case key::kLeft:
      gpu = neighbour(gpu, state, pressed == key::kLeft ? -1 : 1);
      break;
    case '+':
    case '=':
      zoom = std::max<size_t>(zoom, 1) - 1;
      break;
    case '-':
      zoom = std::min(zoom + 1, kZoomSteps.size() - 1);
      break;
    case 's':
    case 'S':
      order = every<Order>()[(static_cast<size_t>(order) + kCount<Order> + (pressed == 's' ? 1 : -1)) %
                             kCount<Order>];
      reversed = false;
      break;
    case 'r':
      reversed = !reversed;
      break;
    case '/':
      typing = true;
      break;
    case key::kUp:
    case key::kPageUp:
      scroll -= pressed == key::kUp ? 1 : kPage;
      break;
    case key::kDown:
    case key::kPageDown:
      scroll += pressed == key::kDown ? 1 : kPage;
      break;
    default:
      break;
  }
}

}  // namespace gpuscope::top
