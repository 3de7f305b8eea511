#pragma once

/// How the stand-in CUPTI hears of calls to the stand-in driver.
using StandinHook = void (*)(const char* function, int status, int device);

extern "C" void standin_set_hook(StandinHook hook);
