// Tests find a line by the marker in its comment: an at sign and a name.
#define OUTLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

// Follows a call to keep it from becoming a jump.
#define NO_TAIL_CALL() __asm__ volatile("")

#ifdef __cplusplus
extern "C" {
#endif
int MPI_Barrier(int id);
int PMPI_Barrier(int id);
int MPI_Wait(int id);
#ifdef __cplusplus
}
#endif

static INLINE void in_header(int id) {
  MPI_Barrier(id);  // @in_header
  NO_TAIL_CALL();
}
