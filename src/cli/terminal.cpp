#include "cli/terminal.h"

#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <csignal>

#include "util/error.h"
#include "util/text.h"
#include "views/units.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace gpuscope {
namespace {

using top::Ink;

constexpr std::array kFatalSignals{SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,
                                   SIGILL,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
constexpr wint_t kRedraw = 'L' & 0x1f;
// A signal that comes just before a sleep does not end it.
constexpr int kLongestSleep_ms = 1500;

struct Colour {
  Ink ink;
  short of_8;
  short of_256;  // Mid-tones, which show on light and dark backgrounds alike.
};

constexpr std::array<Colour, 7> kColours{{{Ink::warning, COLOR_YELLOW, 172},
                                          {Ink::busy, -1, 245},
                                          {Ink::sm, COLOR_CYAN, 32},
                                          {Ink::tensor, COLOR_GREEN, 35},
                                          {Ink::cuda_cores, COLOR_YELLOW, 178},
                                          {Ink::dram, COLOR_MAGENTA, 134},
                                          {Ink::power, COLOR_RED, 167}}};

attr_t attributes_of(Ink ink) {
  if (ink == Ink::strong || ink == Ink::warning) return A_BOLD;
  if (ink == Ink::faint) return A_DIM;
  return ink == Ink::banner ? A_REVERSE : A_NORMAL;
}

void restore_and_die(int signal) {
  endwin();  // Not strictly safe here, but the process is lost either way.
  raise(signal);
}

bool use_unicode() {
  // A container often names a UTF-8 locale that it has not installed.
  if (setlocale(LC_CTYPE, "") == nullptr && style_for(STDOUT_FILENO).unicode) setlocale(LC_CTYPE, "C.UTF-8");
  return std::string_view(nl_langinfo(CODESET)) == "UTF-8";
}

std::optional<top::Key> special_key(wint_t code) {
  constexpr std::array<std::pair<wint_t, top::Key>, 9> kKeys{{{KEY_UP, top::key::kUp},
                                                              {KEY_DOWN, top::key::kDown},
                                                              {KEY_LEFT, top::key::kLeft},
                                                              {KEY_RIGHT, top::key::kRight},
                                                              {KEY_PPAGE, top::key::kPageUp},
                                                              {KEY_NPAGE, top::key::kPageDown},
                                                              {KEY_BACKSPACE, top::key::kErase},
                                                              {KEY_ENTER, top::key::kEnter},
                                                              {KEY_F(1), '?'}}};
  for (const auto& [theirs, ours] : kKeys) {
    if (theirs == code) return ours;
  }
  return std::nullopt;
}

}  // namespace

Terminal::Terminal() : unicode_(use_unicode()) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) {
    throw Error("top needs a terminal; for a pipe or a file, use `gpuscope status` or `gpuscope watch`");
  }
  screen_ = newterm(nullptr, stdout, stdin);
  if (screen_ == nullptr || tigetstr("cup") == nullptr) {
    if (screen_ != nullptr) endwin();
    const char* type = getenv("TERM");
    throw Error(
        format("no full-screen terminfo entry for TERM={}: try TERM=xterm-256color, install "
               "ncurses-base, or use `gpuscope watch`",
               printable(type != nullptr ? type : "")));
  }
  for (const int signal : kFatalSignals) {
    struct sigaction action {};
    action.sa_handler = restore_and_die;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  leaveok(stdscr, true);
  // Graphs shift sideways, so the search for moved lines and inserted characters would be wasted.
  idcok(stdscr, false);
  typeahead(-1);
  set_escdelay(25);
  color_ =
      style_for(STDOUT_FILENO).color && has_colors() && start_color() == OK && use_default_colors() == OK;
  for (const Colour& colour : kColours) {
    if (color_) init_pair(static_cast<short>(colour.ink), COLORS >= 256 ? colour.of_256 : colour.of_8, -1);
  }
}

Terminal::~Terminal() {
  endwin();
  for (const int signal : kFatalSignals) std::signal(signal, SIG_DFL);
  delscreen(screen_);
}

top::Canvas Terminal::canvas() const { return {getmaxx(stdscr), getmaxy(stdscr), unicode_}; }

void Terminal::show(const top::Canvas& canvas) {  // NOLINT(*-make-member-function-const)
  erase();
  for (const top::Stroke& stroke : canvas.strokes()) {
    const bool coloured = color_ && stroke.ink >= Ink::warning;
    attr_set(attributes_of(stroke.ink), static_cast<short>(coloured ? stroke.ink : Ink::plain), nullptr);
    mvaddwstr(stroke.y, stroke.x, stroke.text.c_str());
  }
  refresh();
}

std::optional<std::vector<top::Key>> Terminal::wait(int fd) {
  std::array<pollfd, 2> inputs{{{STDIN_FILENO, POLLIN, 0}, {fd, POLLIN, 0}}};
  poll(inputs.data(), inputs.size(), kLongestSleep_ms);
  if ((inputs[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return std::nullopt;
  std::vector<top::Key> keys;
  wint_t code = 0;
  for (int kind = 0; (kind = get_wch(&code)) != ERR;) {
    if (kind == KEY_CODE_YES) {
      if (const auto key = special_key(code)) keys.push_back(*key);
    } else if (code == kRedraw) {
      clearok(curscr, true);
    } else {
      keys.push_back(code == '\b' ? top::key::kErase : code);
    }
  }
  return keys;
}

}  // namespace gpuscope
