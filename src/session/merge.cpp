// Ranks that share a board each recorded all of it, and took the others for strangers. So the board's time
// is cut into pieces that one recording each covers, and each piece is replayed with every rank as our own.

#include "session/merge.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "analysis/analyzer.h"
#include "analysis/combine.h"
#include "recording/reader.h"
#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Two recordings poll at different moments, so one sees a process a little longer than the other.
constexpr Nanos kPollSlack = 2 * kSecond;

/// What the first reading of a recording leaves. Times are on its own clock.
struct Recorded {
  std::string path;
  Session session;
  Nanos start = kNever;
  Nanos to_job_time = 0;   ///< Added to its times, gives time since the first rank started.
  Nanos from = 0, to = 0;  ///< The window, since `start`.
  Summary summary;
  std::map<int, std::pair<Nanos, Nanos>> own;  ///< When each measured pid was first and last listed.
  std::vector<Evidence> contexts;              ///< In a container, the only sign of whose a listed pid is.

  Nanos job_start() const { return start + to_job_time + from; }
  Nanos job_end() const { return job_start() + from_seconds(summary.duration_s); }
};

/// A recording's use of one board.
struct Use {
  size_t rank;
  const DeviceSummary* figures;
};

Recorded read_start(const std::string& path) {
  Recorded recorded{path};
  RecordingReader reader(path);
  for (Batch batch; recorded.start == kNever && reader.next(batch);) {
    for (const Session& session : batch.all<Session>()) recorded.session = session;
    for (const Event& event : batch.all<Event>()) {
      if (event.kind != EventKind::start) continue;
      recorded.start = event.time;
      recorded.to_job_time = event.value.value_or(0) - event.time;
    }
  }
  if (recorded.start == kNever) throw Error(format("{} ends before its measurement starts", path));
  return recorded;
}

/// Without copies, and with numbers in names in order. Within one boot of a host, the wall clock plays no
/// part.
std::vector<Recorded> read_starts(std::vector<std::string> paths) {
  std::ranges::sort(paths, [](auto& a, auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  std::vector<Recorded> all;
  std::map<std::string, Nanos> offsets;
  std::set<std::pair<std::string, Nanos>> seen;
  Nanos first = kNever;
  for (const std::string& path : paths) {
    Recorded recorded = read_start(path);
    const std::string boot = recorded.session.boot_id.empty() ? path : recorded.session.boot_id;
    if (!seen.emplace(boot, recorded.start).second) continue;
    recorded.to_job_time = offsets.try_emplace(boot, recorded.to_job_time).first->second;
    first = std::min(first, recorded.job_start());
    all.push_back(std::move(recorded));
  }
  for (Recorded& recorded : all) recorded.to_job_time -= first;
  return all;
}

Summary replay(const Recorded& recorded, Nanos from, const std::function<void(Batch&)>& visit) {
  Analyzer analyzer({.from = from, .to = recorded.to});
  RecordingReader reader(recorded.path);
  for (Batch batch; reader.next(batch); analyzer.add(batch)) visit(batch);
  analyzer.finish();
  return analyzer.summary();
}

void note_own(const Batch& batch, Recorded& recorded) {
  for (const ProcessReading& process : batch.all<ProcessReading>()) {
    if (process.owner != Owner::own) continue;
    recorded.own.try_emplace(process.pid, process.time, 0).first->second.second = process.time;
  }
  for (const Evidence& evidence : batch.all<Evidence>()) {
    if (evidence.clue == Clue::context || evidence.clue == Clue::exited)
      recorded.contexts.push_back(evidence);
  }
}

/// Rewrites one recording's batches as if it had measured every rank on a board.
class Adoption {
 public:
  Adoption(const std::vector<Recorded>& all, const std::vector<Use>& uses, const Use& reader)
      : device_(reader.figures->device.id) {
    std::map<std::pair<size_t, int>, int> aliases;  // Each container has its own pids.
    for (const Use& use : uses) {
      if (use.rank == reader.rank) continue;
      const Recorded& other = all[use.rank];
      const Nanos shift = other.to_job_time - all[reader.rank].to_job_time;
      for (const auto& [pid, stay] : other.own) {
        own_.emplace(pid, std::pair(stay.first + shift - kPollSlack, stay.second + shift + kPollSlack));
      }
      for (Evidence evidence : other.contexts) {
        if (evidence.clue == Clue::context && evidence.device != use.figures->device.id) continue;
        evidence.pid = aliases.try_emplace({use.rank, evidence.pid}, -1 - aliases.size()).first->second;
        evidence.time += shift;
        evidence.device = device_;
        contexts_.emplace(evidence.time, evidence);
      }
      lend_levels(*use.figures, *reader.figures);
    }
  }

  void operator()(Batch& batch) {
    for (const auto& [kind, level] : std::exchange(levels_, {})) batch.add(level);
    for (auto it = contexts_.begin(); it != contexts_.end() && it->first <= batch.mark;
         it = contexts_.erase(it)) {
      batch.add(it->second);
    }
    for (ProcessReading& process : batch.all<ProcessReading>()) {
      for (auto [it, end] = own_.equal_range(process.pid); it != end; ++it) {
        if (it->second.first <= process.time && process.time <= it->second.second) process.owner = Owner::own;
      }
    }
  }

 private:
  // A rank that started late never saw the board idle.
  void lend_levels(const DeviceSummary& lender, const DeviceSummary& borrower) {
    for (const LevelKind kind : every<LevelKind>()) {
      const std::optional<Level>& level = lender.levels[kind];
      if (!level || borrower.levels[kind]) continue;
      levels_.try_emplace(kind, level->stored(device_, kind, "another rank's recording"));
    }
  }

  int device_;
  std::multimap<int, std::pair<Nanos, Nanos>> own_;
  std::multimap<Nanos, Evidence> contexts_;
  std::map<LevelKind, StoredLevel> levels_;
};

DeviceSummary device_of(const Summary& summary, int id) {
  if (const DeviceSummary* figures = summary.device(id)) return *figures;
  throw Error("a recording changed while it was being read");
}

Board merge_board(const std::vector<Recorded>& all, std::vector<Use> uses) {
  Board board{all[uses.front().rank].session.host};
  for (const Use& use : uses) board.ranks.push_back(use.rank);
  std::ranges::stable_sort(uses, {}, [&](const Use& use) { return all[use.rank].job_start(); });
  std::vector<DeviceSummary> pieces;
  Nanos covered = -kNever;
  for (const Use& use : uses) {
    const Recorded& recorded = all[use.rank];
    if (recorded.job_end() <= covered) continue;
    const Nanos from = recorded.from + std::max<Nanos>(0, covered - recorded.job_start());
    pieces.push_back(uses.size() == 1 ? *use.figures
                                      : device_of(replay(recorded, from, Adoption(all, uses, use)),
                                                  use.figures->device.id));
    covered = recorded.job_end();
  }
  board.figures = end_to_end(pieces);
  board.figures.start_s = to_seconds(all[uses.front().rank].job_start());
  return board;
}

/// Ranks may number one board differently. A power domain has no UUID, and belongs to its host.
std::string board_key(const Recorded& recorded, const Device& device) {
  if (!device.uuid.empty()) return device.uuid;
  return format("{}/{}/{}", recorded.session.boot_id.empty() ? recorded.path : recorded.session.boot_id,
                device.name, device.id);
}

}  // namespace

Job merge_recordings(const std::vector<std::string>& paths, Nanos from, Nanos to) {
  std::vector<Recorded> all = read_starts(paths);
  std::map<std::string, std::vector<Use>> uses;
  std::vector<Rank> ranks;
  for (Recorded& recorded : all) {
    const Nanos late = recorded.job_start();
    recorded.from = std::max<Nanos>(0, from - late);
    recorded.to = std::max(recorded.from, to - late);
    recorded.summary = replay(recorded, recorded.from, [&](Batch& batch) { note_own(batch, recorded); });
    for (const auto* list : {&recorded.summary.devices, &recorded.summary.power_domains}) {
      for (const DeviceSummary& figures : *list) {
        uses[board_key(recorded, figures.device)].push_back({ranks.size(), &figures});
      }
    }
    ranks.push_back({recorded.path, to_seconds(recorded.job_start()), recorded.summary});
  }
  std::vector<Board> boards;
  boards.reserve(uses.size());
  for (const auto& [key, users] : uses) boards.push_back(merge_board(all, users));
  std::ranges::sort(boards, {}, [](const Board& board) {
    return std::tuple(board.figures.device.kind == DeviceKind::domain, board.ranks.front(),
                      board.figures.device.id);
  });
  return conclude_job(std::move(ranks), std::move(boards));
}

}  // namespace gpuscope
