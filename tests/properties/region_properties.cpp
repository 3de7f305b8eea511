#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/combine.h"
#include "analysis/regions.h"
#include "analysis/workload_ids.h"
#include "views/exposition.h"

namespace gpuscope {
namespace {

RC_GTEST_PROP(Regions, CountEachMomentOnceHoweverTheyOverlap, (const std::vector<uint32_t>& steps)) {
  RegionTimes times;
  Nanos time = 0, open_for = 0, taken_for = 0, taken_to = 0;
  int64_t open = 0, ended = 0, taken = 0;
  const auto take = [&](Nanos limit) {
    for (const Stretch& stretch : times.take(limit)) {
      RC_ASSERT(stretch.start >= taken_to && stretch.end <= limit);
      taken_to = stretch.end;
      taken_for += stretch.end - stretch.start - stretch.gaps;
      taken += stretch.count;
    }
  };
  for (const uint32_t step : steps) {
    const Nanos pause = Nanos{1} << (step % 40);  // Up to nine minutes.
    time += pause;
    open_for += open > 0 ? pause : 0;
    const bool leaves = open > 0 && step % 7 < 4;
    leaves ? times.leave(time) : times.enter(time);
    open += leaves ? -1 : 1;
    ended += leaves ? 1 : 0;
    if (step % 3 == 0) take(time - kStretchMargin);
  }
  for (; open > 0; --open, ++ended) times.leave(time);
  take(time);
  RC_ASSERT(times.empty());
  RC_ASSERT(taken_for == open_for);
  RC_ASSERT(taken == ended);
}

RC_GTEST_PROP(Combining, KeepsThePartsAddingUpToTheTotal, (const std::vector<uint16_t>& seeds)) {
  RC_PRE(!seeds.empty());
  std::vector<DeviceSummary> pieces(seeds.size());
  for (size_t i = 0; i < seeds.size(); ++i) {
    EnergySplit& energy = pieces[i].energy;
    energy.total = Estimate{};
    for (const Part part : every<Part>()) {
      if (part != Part::unattributed && (seeds[i] >> static_cast<int>(part)) % 8 == 1) continue;
      energy.parts[part] = Estimate{1.0 + seeds[i] % 97, 1};
      energy.total->value += energy.parts[part]->value;
    }
  }
  const EnergySplit sum = end_to_end(pieces).energy;
  double parts = 0;
  for (const MaybeEstimate& part : sum.parts.values) parts += part ? part->value : 0;
  RC_ASSERT(parts == sum.total->value);
}

RC_GTEST_PROP(MetricLabels, NeverEndTheirQuotesOrTheirLine, (const std::string& bytes)) {
  const std::string label = with_label("", "name", "\\\"" + bytes);
  size_t at = std::string_view("name=\"").size();
  for (; at < label.size() && label[at] != '"'; at += label[at] == '\\' ? 2 : 1) RC_ASSERT(label[at] != '\n');
  RC_ASSERT(at == label.size() - 1);
}

TEST(WorkloadIds, ComeFromEachKindOfCgroup) {
  const std::string id(64, 'c');
  const std::string pod = "0f1e2d3c-1111-2222-3333-444455556666";
  const std::string slice = "kubepods-burstable-pod0f1e2d3c_1111_2222_3333_444455556666.slice";
  const std::vector<std::pair<std::string, WorkloadIds>> cases{
      {"5:devices:/slurm/uid_1000/job_123/step_0/task_0\n1:name=systemd:/system.slice\n", {"123"}},
      {"0::/system.slice/slurmstepd.scope/job_45/step_batch/user/task_0\n", {"45"}},
      {"0::/system.slice/docker-" + id + ".scope\n", {"", id}},
      {"3:cpu:/docker/" + id + "\n", {"", id}},
      {"0::/machine.slice/libpod-" + id + ".scope/container\n", {"", id}},
      {"0::/kubepods/besteffort/pod" + pod + "/" + id + "\n", {"", id, pod}},
      {"0::/kubepods.slice/kubepods-burstable.slice/" + slice + "/cri-containerd-" + id + ".scope\n",
       {"", id, pod}},
      {"0::/../../" + slice + "/crio-" + id + ".scope\n", {"", id, pod}},
      {"0::/system.slice/containerd.service/" + slice + ":cri-containerd:" + id + "\n", {"", id, pod}},
      {"0::/user.slice/user-1000.slice/job_7/podcast.scope\n", {}},
      {"", {}},
  };
  for (const auto& [cgroup, ids] : cases) EXPECT_TRUE(workload_ids(cgroup) == ids) << cgroup;
}

}  // namespace
}  // namespace gpuscope
