#include "session/replay.h"

#include "recording/reader.h"

namespace gpuscope {

void replay(const std::string& path, Analyzer& analyzer,
            const std::function<void(const Batch&, double progress)>& after_batch, MeterJoin meter) {
  RecordingReader reader(path);
  for (Batch batch; reader.next(batch);) {
    meter.add_to(batch);
    analyzer.add(batch);
    if (after_batch) after_batch(batch, reader.progress());
  }
  analyzer.finish();
}

}  // namespace gpuscope
