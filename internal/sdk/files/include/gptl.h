/* The interface of GPTL 8, served by rankscope. Link with -lgptl. */
#ifndef GPTL_H
#define GPTL_H

/* For GPTLsetoption. Those with no remark need PAPI, and give an error. */
typedef enum {
  GPTLsync_mpi = 0,       /* time the waiting before collectives and MPI_Recv apart */
  GPTLwall = 1,           /* wall time; on */
  GPTLcpu = 2,            /* the process's user and system time */
  GPTLabort_on_error = 3, /* exit on any error */
  GPTLoverhead = 4,       /* the overhead columns; on */
  GPTLdepthlimit = 5,     /* deeper timers are left out */
  GPTLverbose = 6,        /* chatter on stdout */
  GPTLnarrowprint = 7,
  GPTLpercent = 9, /* a column relative to the first timer */
  GPTLpersec = 10,
  GPTLmultiplex = 11,
  GPTLdopr_preamble = 12,   /* explanations; on */
  GPTLdopr_threadsort = 13, /* the table by timer across threads; on */
  GPTLdopr_multparent = 14, /* the list of parents; on */
  GPTLdopr_collision = 15,  /* hash statistics */
  GPTLprint_method = 16,    /* a GPTLMethod */
  GPTL_IPC = 17,
  GPTL_LSTPI = 21,
  GPTL_DCMRT = 22,
  GPTL_LSTPDCM = 23,
  GPTL_L2MRT = 24,
  GPTL_LSTPL2M = 25,
  GPTL_L3MRT = 26,
  GPTLdopr_memusage = 27,   /* note growth of memory in procsiz.NNNNNN */
  GPTLtablesize = 50,       /* no effect: the table grows */
  GPTLmaxthreads = 51,      /* later threads get errors */
  GPTLonlyprint_rank0 = 52, /* messages from rank 0 only */
  GPTLmem_growth = 53       /* the percentage that counts as growth */
} GPTLoption;

/* For GPTLsetutr. */
typedef enum {
  GPTLgettimeofday = 1,
  GPTLnanotime = 2,
  GPTLread_real_time = 3,
  GPTLmpiwtime = 4,
  GPTLclockgettime = 5,
  GPTLplacebo = 7
} GPTLFuncoption;

/* Under which of its parents a timer is shown. */
typedef enum { GPTLfirst_parent = 1, GPTLlast_parent = 2, GPTLmost_frequent = 3, GPTLfull_tree = 4 } GPTLMethod;

#ifdef __cplusplus
extern "C" {
#endif

/* All but the two counters return 0, or -1 after an error. Times are seconds. A negative thread is the caller. */

int GPTLsetoption(int option, int value);
int GPTLsetutr(int clock);
int GPTLinitialize(void);
int GPTLfinalize(void);
int GPTLenable(void);
int GPTLdisable(void);
int GPTLreset(void);
int GPTLreset_timer(const char *name);

int GPTLstart(const char *name);
int GPTLstop(const char *name);
int GPTLinit_handle(const char *name, int *handle);
int GPTLstart_handle(const char *name, int *handle);
int GPTLstop_handle(const char *name, int *handle);
int GPTLstartstop_val(const char *name, double seconds);

int GPTLpr(int id);
int GPTLpr_file(const char *file);

int GPTLstamp(double *wall, double *user, double *system);
int GPTLquery(const char *name, int thread, int *count, int *running, double *wall, double *user, double *system,
              long long *counters, int room);
int GPTLget_wallclock(const char *name, int thread, double *seconds);
int GPTLget_wallclock_latest(const char *name, int thread, double *seconds);
int GPTLget_count(const char *name, int thread, int *count);
int GPTLget_threadwork(const char *name, double *most, double *imbalance);
int GPTLget_nregions(int thread, int *count);
int GPTLget_regionname(int thread, int index, char *name, int room);
int GPTLnum_errors(void);
int GPTLnum_warn(void);

/* Sizes are in MB. */
int GPTLget_memusage(float *peak);
int GPTLget_procsiz(float *size, float *resident);
int GPTLprint_memusage(const char *label);
int GPTLprint_rusage(const char *label);

/* There is no PAPI, so these give an error. */
int GPTL_PAPIlibraryinit(void);
int GPTLevent_name_to_code(const char *name, int *code);
int GPTLevent_code_to_name(int code, char *name);
int GPTLget_eventvalue(const char *name, const char *event, int thread, double *value);

#ifdef __cplusplus
}
#endif
#endif
