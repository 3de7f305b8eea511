/* libgpuscope: GPU activity, power and energy from inside a program.
 *
 * Every function may be called from any thread. Sampling starts with the first call that needs it, on a
 * thread of its own. Shares are 0 to 1. A figure that is not known is NaN, and never zero. */

#ifndef GPUSCOPE_GPUSCOPE_H_
#define GPUSCOPE_GPUSCOPE_H_

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* After a failure, gpuscope_last_error() says why. */
typedef enum gpuscope_status {
  GPUSCOPE_OK = 0,
  GPUSCOPE_MISUSE = 1, /* A bad argument, or a call out of order. */
  GPUSCOPE_FAILED = 2  /* No GPU to read, for instance. */
} gpuscope_status;

/* A `device` is an index as nvidia-smi shows it, or this: the GPUs on which this process holds a context,
 * or all of them if it holds none. Their energy is added up and their activity averaged. */
enum { GPUSCOPE_MY_GPUS = -1 };

typedef struct gpuscope_activity {
  double busy;       /* Some kernel was running: what nvmlDeviceGetUtilizationRates() gives. */
  double sm;         /* Multiprocessors that had work. */
  double tensor;     /* Tensor cores. */
  double cuda_cores; /* The busiest of the next four. */
  double fp32, fp64, fp16, integer;
  double dram; /* Memory bandwidth. */
} gpuscope_activity;

/* A figure, and the half-width of its 95% interval. */
typedef struct gpuscope_joules {
  double value, error;
} gpuscope_joules;

typedef struct gpuscope_figures {
  double seconds;
  gpuscope_activity activity;     /* Of the whole device. */
  gpuscope_activity own_activity; /* Of this process and its children. */
  double activity_error;          /* How far a share may be off because a reading straddles a region's end. */
  double mean_w, peak_w;
  gpuscope_joules total_j;   /* All that the board drew. */
  gpuscope_joules added_j;   /* What this process cost: its work, and its context if it alone held one. */
  gpuscope_joules work_j;    /* Its work alone. */
  char why_no_activity[256]; /* Empty, or why `busy`, `tensor` or `cuda_cores` is NaN. */
  char why_no_energy[256];   /* Empty, or why `total_j` or `added_j` is NaN. */
} gpuscope_figures;

const char* gpuscope_version(void);
/* The calling thread's last failure. Valid until its next one. */
const char* gpuscope_last_error(void);

enum {
  GPUSCOPE_COUNTERS = 1, /* Sample hardware counters: the tensor split before Hopper, and 10 ms detail. */
  GPUSCOPE_NO_GPM = 2    /* Leave the driver's own activity sampling unused. */
};

/* Starts sampling now, with any of the flags above. It is a misuse if sampling already runs with others. */
gpuscope_status gpuscope_start(unsigned flags);
/* Stops sampling and counters, after which earlier regions give no figures. Exiting needs no such call. */
gpuscope_status gpuscope_stop(void);

gpuscope_status gpuscope_device_count(int* count);

/* The last `seconds`, at most 300. Just after sampling starts this waits for up to a second of readings;
 * `figures->seconds` says how much was covered. */
gpuscope_status gpuscope_recent(int device, double seconds, gpuscope_figures* figures);

/* Regions may nest and overlap, and may end on another thread. With no GPU they still give their time. */
typedef struct gpuscope_region gpuscope_region;

/* These return NULL on failure. `name` may be NULL. */

/* Waits for this process's queued GPU work at both ends, so the region holds the kernels that it launched.
 * Like any synchronization, that is not allowed while a CUDA graph is being captured. */
gpuscope_region* gpuscope_begin(const char* name);
/* Never waits: the ends are the moments at which `stream`, a cudaStream_t or CUstream, gets there. */
gpuscope_region* gpuscope_begin_on_stream(const char* name, void* stream);
/* Only reads the clock, so kernels that are still queued at an end fall on the wrong side of it. */
gpuscope_region* gpuscope_begin_stamp_only(const char* name);

gpuscope_status gpuscope_end(gpuscope_region* region);
/* Waits until the sensors have caught up with the region's end, which takes about a second. */
gpuscope_status gpuscope_region_figures(gpuscope_region* region, int device, gpuscope_figures* figures);
/* Ends the region if need be, and frees it. It still counts in the totals for its name. */
void gpuscope_release(gpuscope_region* region);

typedef enum gpuscope_format { GPUSCOPE_TEXT = 0, GPUSCOPE_JSON = 1, GPUSCOPE_CSV = 2 } gpuscope_format;

/* These return UTF-8 to pass to gpuscope_free(), or NULL on failure. JSON has the shape of the command's. */

/* One region. Waits as gpuscope_region_figures() does. */
char* gpuscope_region_report(gpuscope_region* region, gpuscope_format format);
/* The time since sampling started, with totals for each name over the regions that have ended. */
char* gpuscope_report(gpuscope_format format);
/* A recording. Only this has a CSV form, with a row for each device and `interval_s`. */
char* gpuscope_recording_report(const char* path, double interval_s, gpuscope_format format);
void gpuscope_free(char* text);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* GPUSCOPE_GPUSCOPE_H_ */
