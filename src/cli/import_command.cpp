#include <future>

#include "cli/command.h"
#include "cli/source_options.h"
#include "recording/writer.h"
#include "session/version.h"
#include "sources/logs/import.h"
#include "util/output.h"
#include "util/text.h"

namespace gpuscope {
namespace {

class ImportCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"import",
            80,
            "Turn a log from tegrastats, nvidia-smi, dcgmi or a power meter into a recording",
            {"gpuscope import tegrastats.log -o run.db", "gpuscope import dmon.log --interval 1 -o run.db",
             "gpuscope import meter.csv --power-column I --volts 12 --baseline 5 -o run.db"}};
  }

  void declare(Options& options) override {
    options.text("LOG", "LOG", path_, "The log, in any of these formats; - is stdin").required = true;
    options.text("-o,--output", "FILE", output_, "The recording to write").required = true;
    declare_log_format(options, log_);
    options.text("--columns", "LIST", log_.columns,
                 "The --query-gpu list of an nvidia-smi log with no header");
    options.integer("--gpus", "N", log_.gpus, 1, 64,
                    "How many GPUs take turns in an nvidia-smi log that does not name them");
    options.duration("--baseline", baseline_, 0,
                     "The log starts with this much idle time, which gives the idle level");
    declare_idle_watts(options, idle_w_);
  }

  int run() override {
    if (same_file(path_, output_)) throw UsageError(format("{} is the log itself", output_));
    RecordingWriter writer(output_);
    const ImportResult result = import_to(writer);
    writer.close();
    warn(format("imported {} lines ({}){}", result.lines - result.skipped, result.format,
                output_ == "-" ? "" : format("; `gpuscope report {}` shows them", shell_quoted({output_}))));
    if (result.skipped > 0)
      warn(format("skipped {} of {} lines, first {}", result.skipped, result.lines, result.first_skipped));
    return 0;
  }

 private:
  // Storing a batch takes as long as parsing it, so the two overlap.
  ImportResult import_to(RecordingWriter& writer) {
    Batch storing;
    std::future<void> stored;
    const auto store = [&](Batch& batch) {
      complete(batch);
      if (stored.valid()) stored.get();
      std::swap(storing, batch);
      const bool small = storing.all<PowerReading>().size() + storing.all<StateReading>().size() < 1000;
      stored = std::async(small ? std::launch::deferred : std::launch::async, [&] { writer.write(storing); });
    };
    try {
      ImportResult result = import_log(open_log(path_), LogKind::any, log_, store);
      stored.get();
      return result;
    } catch (const Error& error) {
      throw Error(format("cannot import {}: {}", path_ == "-" ? "stdin" : path_, error.what()));
    }
  }

  void complete(Batch& batch) {
    for (Session& session : batch.all<Session>()) {
      session.command = path_ == "-" ? "stdin" : path_.substr(path_.rfind('/') + 1);
      session.version = version();
    }
    for (Event& event : batch.all<Event>()) {
      if (event.kind == EventKind::end && event.time <= start_)
        throw Error("it is no longer than --baseline");
      if (event.kind != EventKind::start) continue;
      start_ = event.time += baseline_.value_or(0);
      if (event.value) *event.value += baseline_.value_or(0);
    }
    add_given_idle(idle_w_, batch);
  }

  std::string path_, output_;
  LogOptions log_;
  std::optional<Nanos> baseline_;
  Maybe idle_w_;
  Nanos start_ = 0;
};

}  // namespace

std::unique_ptr<Command> import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace gpuscope
