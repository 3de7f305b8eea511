#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/source_options.h"
#include "session/checkup.h"
#include "util/output.h"
#include "util/text.h"
#include "views/device_text.h"
#include "views/json.h"
#include "views/units.h"

namespace gpuscope {
namespace {

constexpr size_t kLabelWidth = 18;
constexpr size_t kDetailColumn = kLabelWidth + 11;

std::string capability_text(const std::string& label, const Capability& capability, const TextStyle& style) {
  const std::string answer = format("{:<9}", name_of(capability.works));
  std::string text =
      format("  {:<{}}{}", label, kLabelWidth, capability.works == Answer::no ? bold(answer, style) : answer);
  const std::string detail = paragraph(printable(capability.detail), kDetailColumn, style);
  text += detail.size() > kDetailColumn ? detail.substr(kDetailColumn) : "\n";
  // Never wrapped, since it is for pasting.
  if (!capability.fix.empty())
    text += format("{:{}}{} {}\n", "", kDetailColumn,
                   bold(capability.works == Answer::no ? "Fix:" : "To settle it:", style),
                   printable(capability.fix));
  return text;
}

std::string checkup_text(const Checkup& checkup, const TextStyle& style) {
  std::string text;
  const auto section = [&](const std::string& title, int device) {
    text += format("{}{}\n", text.empty() ? "" : "\n", bold(title, style));
    for (const Capability& capability : checkup.capabilities) {
      if (capability.device == device) text += capability_text(capability.id, capability, style);
    }
  };
  section("This machine", kNoDevice);
  for (const Device& device : checkup.devices) {
    if (device.kind != DeviceKind::domain) section(device_title(device), device.id);
  }
  std::string domains;
  for (const Capability& capability : checkup.capabilities) {
    const auto device = std::ranges::find(checkup.devices, capability.device, &Device::id);
    if (device == checkup.devices.end() || device->kind != DeviceKind::domain) continue;
    domains += capability_text(shortened(device->name, kLabelWidth - 1), capability, style);
  }
  return domains.empty() ? text : format("{}\n{}\n{}", text, bold("Rails and meters", style), domains);
}

std::string checkup_json(const Checkup& checkup) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json capabilities = Json::array();
  for (const Capability& capability : checkup.capabilities) {
    const auto device = std::ranges::find(checkup.devices, capability.device, &Device::id);
    const bool of_device = device != checkup.devices.end();
    capabilities.push_back(
        {{"id", capability.id},
         {"device", of_device ? Json(device->id) : Json()},
         {"device_name", of_device ? Json(device->name) : Json()},
         {"works", capability.works == Answer::unknown ? Json() : Json(capability.works == Answer::yes)},
         {"detail", capability.detail},
         {"cause", or_null(capability.cause)},
         {"fix", or_null(capability.fix)}});
  }
  return json_text({{"schema", 1}, {"capabilities", capabilities}});
}

class DoctorCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"doctor",
            110,
            "Say what can be measured here, what cannot, and the fix",
            {"gpuscope doctor", "gpuscope doctor --counters --json -"}};
  }

  void declare(Options& options) override {
    options.text("--json", "PATH", json_path_, "Write JSON instead; - is stdout");
    declare_sources(options, sources_, 10 * kMillisecond);
  }

  int run() override {
    Output output(json_path_.empty() ? "-" : json_path_);
    const Checkup checkup = [&] {
      const Progress progress("Trying the driver and CUDA");
      return check_machine(sources_);
    }();
    output.write(json_path_.empty() ? checkup_text(checkup, style_for(STDOUT_FILENO))
                                    : checkup_json(checkup));
    output.commit();
    return 0;
  }

 private:
  SourceOptions sources_;
  std::string json_path_;
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace gpuscope
