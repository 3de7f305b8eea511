// Preloaded, it moves the clocks of every process of a test, as a clock step or a suspend would. The file
// $STANDIN_CLOCK holds two 64-bit counts of seconds: for the wall clock, and for CLOCK_BOOTTIME.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

struct Shifts {
  std::atomic<int64_t> wall_s, boot_s;
};

const Shifts* g_shifts = nullptr;

[[gnu::constructor]] void map_shifts() {
  const char* path = getenv("STANDIN_CLOCK");
  const int file = path != nullptr ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return;
  g_shifts = static_cast<const Shifts*>(mmap(nullptr, sizeof(Shifts), PROT_READ, MAP_SHARED, file, 0));
  close(file);
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  const int status = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (status != 0 || g_shifts == nullptr) return status;
  if (clock == CLOCK_REALTIME) time->tv_sec += g_shifts->wall_s;
  if (clock == CLOCK_BOOTTIME) time->tv_sec += g_shifts->boot_s;
  return 0;
}
