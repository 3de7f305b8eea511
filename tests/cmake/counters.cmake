# The stand-in for PM sampling. It needs a real libcupti, for the host API.

find_library(GPUSCOPE_REAL_CUPTI NAMES cupti libcupti.so.12 libcupti.so.13
  HINTS ${GPUSCOPE_CUDA_INCLUDE}/.. PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH)
if(TARGET gpuscope_cuda_headers AND GPUSCOPE_REAL_CUPTI)
  gpuscope_standin(standin_pm_sampling counters pm_sampling 1 standins/pm_sampling.cpp standins/nvml_machine.cpp)
  target_link_libraries(standin_pm_sampling PRIVATE gpuscope_cuda_headers -Wl,--no-as-needed ${GPUSCOPE_REAL_CUPTI})
endif()

add_library(shallow_dlopen OBJECT standins/shallow_dlopen.cpp)
if(TARGET gpuscope_counters AND GPUSCOPE_SANITIZE)
  target_sources(gpuscope_counters PRIVATE $<TARGET_OBJECTS:shallow_dlopen>)
endif()
