#include "views/job.h"

#include <nlohmann/json.hpp>

#include "util/text.h"
#include "views/json.h"

namespace gpuscope {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string counted(size_t count, std::string_view thing) {
  return format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::vector<std::string> board_row(std::vector<std::string> row, const DeviceSummary& figures,
                                   const TextStyle& style) {
  for (const Share share : {Share::busy, Share::sm, Share::tensor, Share::cuda_cores, Share::dram}) {
    row.push_back(percent_text(figures.activity[share]));
  }
  for (const auto& [key, joules] :
       {std::pair("added_j", figures.energy.added), std::pair("energy_j.total", figures.energy.total)}) {
    row.push_back((joules && figures.bounds.contains(key) ? ">= " : "") + joules_text(joules, style));
  }
  return row;
}

std::string boards_text(const Job& job, const TextStyle& style) {
  if (job.boards.empty()) return "";
  Rows rows{
      {"host", "device", "ranks", "busy", "SMs", "tensor", "CUDA", "memory", "job added", "board total"}};
  for (const Board& board : job.boards) {
    const Device& device = board.figures.device;
    const std::string name = device.kind == DeviceKind::domain ? device.name : format("GPU {}", device.id);
    rows.push_back(board_row({printable(board.host), printable(name), std::to_string(board.ranks.size())},
                             board.figures, style));
  }
  if (job.summary.devices.size() > 1) rows.push_back(board_row({"all", "GPUs", ""}, *job.total, style));
  std::string text = table(rows, "llrrrrrrrr", 2) + "\n";
  if (job.total && !job.total->energy.added && job.total->unavailable.contains("added_j")) {
    text += paragraph("What the job added is unknown: " + printable(job.total->unavailable.at("added_j")), 2,
                      style);
    text += "\n";
  }
  return text;
}

std::string ranks_text(const Job& job) {
  Rows rows{{"recording", "host", "GPU used", "exit", "time", std::string(describe(job.work_measure).label)}};
  for (const Rank& rank : job.ranks) {
    const Summary& summary = rank.summary;
    const std::string cause = summary.verdict.cause.empty() ? "" : format(" ({})", summary.verdict.cause);
    rows.push_back({printable(rank.file), printable(summary.session.host),
                    std::string(name_of(summary.verdict.gpu_used)) + cause,
                    summary.exit_code ? std::to_string(*summary.exit_code) : "-",
                    seconds_text(summary.duration_s), seconds_text(rank.work_s)});
  }
  return table(rows, "lllrrr", 2) + "\n";
}

}  // namespace

std::string job_text(const Job& job, const TextStyle& style) {
  const Summary& summary = job.summary;
  const auto users = std::ranges::count(job.ranks, Answer::yes,
                                        [](const Rank& rank) { return rank.summary.verdict.gpu_used; });
  std::string text = bold(format("GPU used by {} of {}", users, counted(job.ranks.size(), "rank")), style);
  text += format("   {}   {}   {}\n\n", shortened(summary.session.command, 50),
                 seconds_text(summary.duration_s), counted(summary.devices.size(), "GPU"));
  text += boards_text(job, style) + ranks_text(job);
  if (job.straggler) {
    const Rank& rank = job.ranks[job.straggler->rank];
    const std::string who = format("Straggler: {} on {}. ", rank.file, rank.summary.session.host);
    text += paragraph(printable(who + job.straggler->reason), 2, style);
  } else {
    text += paragraph("No straggler: no rank stands out in time or in GPU work.", 2, style);
  }
  for (const auto& [kind, count] : summary.data_loss) {
    if (count != 0) text += paragraph(printable(format("Data loss: {} {}", kind, count)), 2, style);
  }
  return text;
}

std::string job_json(const Job& job) {
  Json json = as_json(job.summary);
  const size_t gpus = job.summary.devices.size();
  for (size_t i = 0; i < job.boards.size(); ++i) {
    Json& board = i < gpus ? json["devices"][i] : json["power_domains"][i - gpus];
    board["host"] = job.boards[i].host;
    board["ranks"] = job.boards[i].ranks;
  }
  json["total"] = nullptr;
  if (job.total) {
    const Json all = as_json(*job.total);
    for (const char* key :
         {"activity", "own_activity", "energy_j", "added_j", "energy_error_j", "bounds", "unavailable"}) {
      json["total"][key] = all.at(key);
    }
  }
  for (const Rank& rank : job.ranks) {
    json["ranks"].push_back({{"file", rank.file},
                             {"host", rank.summary.session.host},
                             {"start_s", rank.start_s},
                             {"work_s", as_json(rank.work_s)},
                             {"summary", as_json(rank.summary)}});
  }
  json["straggler"] = nullptr;
  if (const std::optional<Straggler>& straggler = job.straggler) {
    json["straggler"] = {
        {"rank", straggler->rank}, {"file", job.ranks[straggler->rank].file}, {"reason", straggler->reason}};
  }
  return json_text(json);
}

}  // namespace gpuscope
