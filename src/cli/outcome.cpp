#include "cli/outcome.h"

#include "session/rank_path.h"
#include "util/text.h"
#include "views/json.h"
#include "views/summary_text.h"

namespace gpuscope {
namespace {

constexpr int kNotUsed = 122;
constexpr int kNotKnown = 123;

double parse_share(std::string_view text) {
  const bool percent = text.ends_with('%');
  const Maybe number = parse_number(trim(text.substr(0, text.size() - (percent ? 1 : 0))));
  const double share = number.value_or(-1) / (percent ? 100 : 1);
  if (share < 0 || share > 1) {
    throw UsageError(format("--min-busy takes a share from 0 to 1, such as 0.5 or 50%, not '{}'", text));
  }
  return share;
}

}  // namespace

void Outcome::declare(Options& options) {
  options.text("-o,--output", "FILE", recording_,
               "Keep the recording; %h is the host, %r the MPI or Slurm rank");
  options.text("--json", "PATH", json_path_, "Write the summary as JSON; - is stdout");
  options.flag("-q,--quiet", quiet_, "Print no summary");
  options.flag("--require-gpu", require_gpu_,
               "Exit with 122 if the GPU was not used, and 123 if that is unknown");
  options
      .text("--min-busy", "SHARE", min_busy_text_,
            "As --require-gpu, and 122 too if it was less busy than this: 0.5 or 50%")
      .take = [this](const std::string& text) { min_busy_ = parse_share(text); };
}

std::string Outcome::prepare() {
  recording_ = rank_path(recording_);
  json_path_ = rank_path(json_path_);
  if (json_path_.empty()) return recording_;
  if (json_path_ == recording_ || same_file(json_path_, recording_))
    throw UsageError("--json and --output name the same file");
  json_.emplace(json_path_);
  return recording_;
}

bool Outcome::report(const Summary& summary) {
  if (!quiet_) write_all(STDERR_FILENO, summary_text(summary, style_for(STDERR_FILENO)));
  if (!json_) return true;
  try {
    json_->write(summary_json(summary));
    json_->commit();
    return true;
  } catch (const Error& error) {
    warn(error.what());
    return false;
  }
}

int Outcome::judge(const Verdict& verdict) const {
  if (!require_gpu_ && !min_busy_) return 0;
  const auto fail = [](int status, const std::string& why) {
    warn(format("{}; exit status {}", why, status));
    return status;
  };
  if (verdict.gpu_used == Answer::no)
    return fail(kNotUsed, format("the GPU was not used ({})", verdict.cause));
  if (verdict.gpu_used == Answer::unknown) {
    return fail(kNotKnown, format("it is unknown whether the GPU was used ({})", verdict.cause));
  }
  if (!(min_busy_ > 0)) return 0;
  if (!verdict.busy_share)
    return fail(kNotKnown, "the GPU was used, but how busy the program kept it is unknown");
  if (verdict.busy_share >= min_busy_) return 0;
  return fail(kNotUsed, format("the program kept the GPU {} busy, which is under --min-busy {}",
                               percent_text(verdict.busy_share), percent_text(min_busy_)));
}

}  // namespace gpuscope
