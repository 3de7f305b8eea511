#include "sources/jetson/rail_sensors.h"

#include "sources/sysfs.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr double kShuntStep_uV = 40;

void add(const std::string& label_file, Rail rail, const RailFiles& files, RailSensors& found) {
  rail.name = read_word(label_file);
  for (const std::string& path : {label_file, files.value, files.factor}) {
    if (!is_forbidden(path)) continue;
    found.forbidden = path;
    return;
  }
  if (path_exists(files.value) && add_rail(rail, found.rails)) found.files.push_back(files);
}

// The ina3221x driver, up to R32.
void add_iio(const std::string& folder, RailSensors& found) {
  for (int channel = 0; channel < 3; ++channel) {
    add(format("{}/rail_name_{}", folder, channel), {},
        {format("{}/in_power{}_input", folder, channel), "", 1e-3}, found);
  }
}

// The ina3221 driver has no power file, and its channels above 3 are shunt voltages and sums.
void add_hwmon(const std::string& folder, RailSensors& found) {
  const Maybe interval_s = read_value(folder + "/update_interval", 1e-3);
  if (path_exists(folder + "/power1_input")) {  // An INA238, which has no running average.
    return add(folder + "/label", {"", std::nullopt, interval_s.value_or(0) / 2},
               {folder + "/power1_input", "", 1e-6}, found);
  }
  for (int channel = 1; channel <= 3; ++channel) {
    if (read_value(format("{}/in{}_enable", folder, channel)) == 0) continue;
    const RailFiles files{format("{}/curr{}_input", folder, channel),
                          format("{}/in{}_input", folder, channel), 1e-6};
    const Maybe volts = read_value(files.factor, 1e-3);
    const Maybe microohms = read_value(format("{}/shunt{}_resistor", folder, channel));
    const Maybe step = volts && microohms > 0 ? Maybe(*volts * kShuntStep_uV / *microohms) : std::nullopt;
    add(format("{}/in{}_label", folder, channel), {"", step, interval_s}, files, found);
  }
  const Maybe samples = read_value(folder + "/samples");
  if (found.averaging.empty() && interval_s && samples)
    found.averaging = format("{:.0f} samples over {:.0f} ms", *samples, 1e3 * *interval_s);
}

}  // namespace

Maybe RailFiles::watts() const {
  const Maybe by = factor.empty() ? 1 : read_value(factor);
  return by ? read_value(value, *by * scale) : std::nullopt;
}

RailSensors find_rail_sensors(const std::string& root) {
  RailSensors found;
  std::vector<std::string> hwmons = entries_of(root + "/sys/class/hwmon");
  const auto add_chip = [&](const std::string& chip) {
    for (const std::string& folder : entries_of(chip, "iio")) add_iio(folder, found);
    for (const std::string& folder : entries_of(chip + "/hwmon")) {
      if (chip.find("/drivers/ina") != std::string::npos) add_hwmon(folder, found);
      hwmons.push_back(folder);
    }
  };
  for (const std::string& driver : entries_of(root + "/sys/bus/i2c/drivers", "ina")) {
    for (const std::string& chip : entries_of(driver)) add_chip(chip);
  }
  for (const std::string& chip : entries_of(root + "/sys/bus/i2c/devices")) add_chip(chip);
  for (const std::string& folder : hwmons) {
    if (read_word(folder + "/name").starts_with("ina")) add_hwmon(folder, found);
  }
  return found;
}

}  // namespace gpuscope
