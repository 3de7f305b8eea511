"""Jetson sysfs trees, rebuilt from the kernel drivers' sources. None was captured on a board."""

import math
import threading
import time

DEBUG = "sys/kernel/debug"
INA3221 = "sys/bus/i2c/drivers/ina3221"
TK1_GPU = "sys/devices/platform/host1x/gk20a.0"
TK1_MHZ = [72, 108, 180, 252, 324, 396, 468, 540, 612, 648, 684, 708, 756, 804, 852]


class Tree:
    def __init__(self, root, *compatible):
        self.root = root
        self.rails = {}
        base = "sys/firmware/devicetree/base"
        if compatible:
            self.write(f"{base}/compatible", "".join(f"nvidia,{name}\0" for name in compatible))
            self.write(f"{base}/serial-number", "1234\0")
        self.write("proc/meminfo", "MemTotal: 4000000 kB\nMemFree: 1000000 kB\nMemAvailable: 3000000 kB")
        self.write("dev/nvhost-gpu", "")
        for core, (online, khz) in enumerate([(1, 1200000), (1, 600000), (0, 102000)]):
            self.write(f"sys/devices/system/cpu/cpu{core}/online", online)
            self.write(f"sys/devices/system/cpu/cpu{core}/cpufreq/scaling_cur_freq", khz)

    def write(self, path, value):
        """Replaces a file in one step, as sysfs never shows half a value."""
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(".draft")
        draft.write_text(f"{value}\n")
        draft.rename(target)

    def gpu(self, name, mhz, steps, load=0, node="gpu"):
        self.devfreq = f"sys/class/devfreq/{name}"
        self.write(f"{self.devfreq}/available_frequencies", " ".join(str(step * 10**6) for step in steps))
        for file, value in [("cur_freq", mhz), ("min_freq", steps[0]), ("max_freq", steps[-1])]:
            self.write(f"{self.devfreq}/{file}", value * 10**6)
        self.write(f"{self.devfreq}/device/of_node/name", f"{node}\0")
        if load is not None:
            self.load_file = f"{self.devfreq}/device/load"
            self.write(self.load_file, load)
        self.write("sys/class/devfreq/15340000.vic/cur_freq", 115200000)
        self.write("sys/class/devfreq/15340000.vic/device/of_node/name", "vic\0")
        return self

    def zones(self, **millidegrees):
        for number, (name, value) in enumerate(millidegrees.items()):
            self.write(f"sys/class/thermal/thermal_zone{number}/type", name.replace("_", "-"))
            self.write(f"sys/class/thermal/thermal_zone{number}/temp", value)
        return self

    def iio(self, address, **milliwatts):
        for channel, (name, value) in enumerate(milliwatts.items()):
            folder = f"sys/bus/i2c/drivers/ina3221x/{address}/iio:device{address[-1]}"
            self.write(f"{folder}/rail_name_{channel}", name)
            self.write(f"{folder}/in_power{channel}_input", value)
        return self

    def hwmon(self, address, *channels, microohms=5000):
        """Each channel is a label, millivolts and milliamperes."""
        folder = f"{INA3221}/{address}/hwmon/hwmon{7 - int(address[-1])}"
        settings = {"name": "ina3221", "samples": 512, "update_interval": 430}
        settings |= {"in7_label": "sum of shunt voltages", "in7_input": 9000, "curr4_input": 9000}
        for channel, (label, millivolts, milliamperes) in enumerate(channels, 1):
            settings |= {f"in{channel}_label": label, f"in{channel}_input": millivolts}
            settings |= {f"curr{channel}_input": milliamperes, f"shunt{channel}_resistor": microohms}
            self.rails[label] = (f"{folder}/curr{channel}_input", millivolts, 40_000 // microohms)
        for name, value in settings.items():
            self.write(f"{folder}/{name}", value)
        return self

    def power_mode(self, mode):
        self.write("var/lib/nvpmodel/status", f"pmode:{mode:04} fmode:quiet")
        modes = "< POWER_MODEL ID=0 NAME=MAXN >\n< POWER_MODEL ID=8 NAME=20W >"
        self.write("etc/nvpmodel/modes.conf", f"# < POWER_MODEL ID=8 NAME=EXAMPLE >\n{modes}")
        if not (self.root / "etc/nvpmodel.conf").is_symlink():
            (self.root / "etc/nvpmodel.conf").symlink_to("/etc/nvpmodel/modes.conf")
        return self


def tk1(root, load=0):
    tree = Tree(root, "jetson-tk1", "tegra124").zones(CPU_therm=41000, GPU_therm=39500)
    tree.write(
        "proc/meminfo", "MemTotal: 1900000 kB\nMemFree: 900000 kB\nBuffers: 100000 kB\nCached: 400000 kB"
    )
    tree.load_file = f"{TK1_GPU}/load"
    tree.write(tree.load_file, load)
    clock = f"{DEBUG}/clock"
    khz = " ".join(str(1000 * mhz) for mhz in TK1_MHZ)
    millivolts = " ".join(f"{810 + 20 * step:6}" for step in range(len(TK1_MHZ)))
    for name, value in {
        "gbus/rate": 72000000,
        "gbus/possible_rates": f"{khz} (kHz)",
        "override.gbus/rate": 852000000,
        "override.gbus/state": 0,
        "emc/rate": 204000000,
        "dvfs": "   clock      rate       mV\n--------------------------------\n"
        "vdd_cpu 820 mV dfll mode:\n   nominal 1260 mV\n   cpu_g      204000000  800 mV\n"
        "vdd_core 900 mV:\n   vdd_cpu  820 mV  800 mV .. 1150 mV\n   override 0 mV [900...1150]\n"
        "vdd_gpu 810 mV:\n   gbus       72000000   810 mV",
        "gpu_dvfs_t": f"T(C)\\F(kHz) {khz}\n     ..10   {millivolts.replace('810', '950')} mV\n"
        f">  30..50   {millivolts} mV\n-----------\nmax(T)      {millivolts} mV",
    }.items():
        tree.write(f"{clock}/{name}", value)
    tree.write(f"{DEBUG}/tegra_actmon/emc/avg_activity", 51000)
    return tree


def tx1(root):
    tree = Tree(root, "p2597-2180", "tegra210").gpu("57000000.gpu", 998, [76, 998])
    return tree.iio("1-0040", VDD_IN=3000, VDD_GPU=500, VDD_CPU=700)


def nano(root):
    tree = Tree(root, "p3449-0000-b00+p3448-0000-b00", "jetson-nano", "tegra210")
    tree.gpu("57000000.gpu", 921, [76, 921], load=50).zones(
        GPU_therm=-12500, PMIC_Die=100000, CPU_therm=-3000
    )
    return tree.iio("6-0040", POM_5V_IN=4000, POM_5V_GPU=1500, POM_5V_CPU=1000)


def nano_2gb(root):
    return Tree(root, "p3542-0000+p3448-0003", "tegra210").gpu("57000000.gpu", 921, [76, 921])


def tx2(root):
    tree = Tree(root, "quill", "p2597-0000+p3310-1000", "tegra186")
    tree.gpu("17000000.gp10b", 1300, [114, 1300], node="gp10b")
    tree.iio("0-0040", VDD_SYS_GPU=200, VDD_SYS_SOC=500, VDD_4V0_WIFI=0)
    tree.iio("0-0041", VDD_IN=3500, VDD_SYS_CPU=1100, VDD_SYS_DDR=900)
    return tree.iio("0-0042", VDD_MUX=2000)


def tx2_nx(root):
    tree = Tree(root, "p3509-0000+p3636-0001", "tegra186").gpu(
        "17000000.gp10b", 1300, [114, 1300], node="gp10b"
    )
    return tree.iio("2-0040", VDD_IN=2500, VDD_CPU_GPU=600, VDD_SOC=700)


def agx_xavier(root):
    tree = Tree(root, "p2822-0000+p2888-0001", "tegra194").gpu(
        "17000000.gv11b", 1377, [114, 1377], node="gv11b"
    )
    return tree.iio("1-0040", GPU=1000, CPU=2000, SOC=1500).iio("1-0041", CV=0, VDDRQ=500, SYS5V=2500)


def xavier_nx(root):
    tree = Tree(root, "p3509-0000+p3668-0000", "tegra194").gpu(
        "17000000.gv11b", 1109, [114, 1109], node="gv11b"
    )
    return tree.hwmon("7-0040", ("VDD_IN", 5000, 1000), ("VDD_CPU_GPU_CV", 5000, 200), ("VDD_SOC", 5000, 240))


def agx_orin(root, module="p3701-0005"):
    tree = Tree(root, f"p3737-0000+{module}", "tegra234").gpu("17000000.gpu", 1300, [306, 612, 1300])
    tree.zones(cpu_thermal=47500, gpu_thermal=-256000).power_mode(8)
    rails = ("VDD_GPU_SOC", 20000, 120), ("VDD_CPU_CV", 20000, 20), ("VIN_SYS_5V0", 5000, 900)
    tree.hwmon("1-0040", *rails, microohms=2000)
    tree.hwmon("1-0041", ("NC", 0, 0), ("VDDQ_VDD2_1V8AO", 5000, 120), ("NC", 0, 0), microohms=2000)
    tree.write(f"{DEBUG}/bpmp/debug/clk/emc/rate", 2000000000)
    tree.write(f"{DEBUG}/cactmon/mc_all", 300000)
    return tree


def agx_orin_as_nano(root):
    return agx_orin(root, "p3701-0000-as-p3767-0003")


def orin_nx(root, module="p3767-0000"):
    tree = Tree(root, f"p3768-0000+{module}", "tegra234").gpu("17000000.ga10b", 918, [306, 918], node="ga10b")
    return tree.hwmon("1-0040", ("VDD_IN", 5000, 1200), ("VDD_CPU_GPU_CV", 5000, 320), ("VDD_SOC", 5000, 400))


def orin_nano(root):
    return orin_nx(root, "p3767-0005")


def thor_module(root):
    tree = Tree(root, "p4071-0000+p3834-0008", "tegra264").gpu("gpu-gpc-0", 1575, [315, 1575], None, "pci")
    tree.write("sys/class/devfreq/gpu-nvd-0/cur_freq", 1692000000)
    tree.write("sys/class/devfreq/bwmgr/cur_freq", 2750000000)
    return tree.hwmon(
        "2-0040", ("VDD_GPU", 12000, 250), ("VDD_CPU_SOC_MSS", 12000, 500), ("VIN_SYS_5V0", 5000, 1000)
    )


def thor(root):
    tree = thor_module(root)
    for name, value in {
        "name": "ina238",
        "label": "VIN",
        "power1_input": 21500000,
        "in1_input": 28000,
    }.items():
        tree.write(f"sys/bus/i2c/devices/2-0044/hwmon/hwmon1/{name}", value)
    for name, value in {
        "name": "ucsi_source_psy_1",
        "in1_label": "USB",
        "in1_input": 28000,
        "curr1_input": 5000,
    }.items():
        tree.write(f"sys/class/hwmon/hwmon9/{name}", value)
    return tree


class Simulation:
    """Keeps a tree changing: the board is loaded while `command()` runs.

    Rails follow as an INA3221's do, with a 430 ms recursive average and whole steps of current.
    `watts` gives each rail's idle and loaded power.
    """

    def __init__(self, tree, watts):
        self.tree, self.watts = tree, watts
        self.flag = tree.root / "loaded"
        self.loaded_s = 0.0
        self.loaded_from = None
        self.running = True
        self.thread = threading.Thread(target=self.follow)

    def command(self, seconds):
        script = f'exec 3<"$1"; : >"$0"; sleep {seconds}; rm "$0"'
        return ["sh", "-c", script, self.flag, self.tree.root / "dev/nvhost-gpu"]

    def follow(self):
        averages = {rail: idle for rail, (idle, _) in self.watts.items()}
        last = time.monotonic()
        while self.running:
            loaded = self.flag.exists()
            step = time.monotonic() - last
            last += step
            self.loaded_s += step * loaded
            if loaded and self.loaded_from is None:
                self.loaded_from = time.time() - step
            self.tree.write(self.tree.load_file, 990 * loaded)
            for rail, levels in self.watts.items():
                averages[rail] += (levels[loaded] - averages[rail]) * (1 - math.exp(-step / 0.43))
                file, millivolts, quantum = self.tree.rails[rail]
                self.tree.write(file, quantum * round(averages[rail] * 1e6 / millivolts / quantum))
            time.sleep(0.01)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.running = False
        self.thread.join()
