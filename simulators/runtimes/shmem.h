/* The part of OpenSHMEM that runs in the simulator. A program that calls more does not link.
 * Only memory from shmem_calloc is symmetric. */
#ifndef HOPMARK_SHMEM_H
#define HOPMARK_SHMEM_H

#include "remote.h"

enum {
    SHMEM_CMP_GE = 1,
    SHMEM_SYNC_VALUE = 0,
    SHMEM_REDUCE_SYNC_SIZE = 1,
    SHMEM_REDUCE_MIN_WRKDATA_SIZE = 1,
};

static inline void shmem_init(void) {
}
static inline void shmem_finalize(void) {
}

static inline int shmem_my_pe(void) {
    return hopmark_rank();
}

static inline int shmem_n_pes(void) {
    return hopmark_ranks();
}

static inline void shmem_barrier_all(void) {
    hopmark_barrier("shmem");
}

static inline void *shmem_calloc(size_t count, size_t size) {
    void *memory = hopmark_expose(count * size);
    shmem_barrier_all();
    return memory;
}

static inline void shmem_free(void *memory) {
    shmem_barrier_all();
    hopmark_withdraw(memory);
}

static inline void shmem_putmem(void *target, const void *source, size_t bytes, int pe) {
    hopmark_put("shmem", hopmark_counterpart(target, pe), source, bytes);
}

static inline void shmem_getmem(void *target, const void *source, size_t bytes, int pe) {
    hopmark_get("shmem", target, hopmark_counterpart(source, pe), bytes);
}

static inline void shmem_long_p(long *target, long value, int pe) {
    shmem_putmem(target, &value, sizeof value, pe);
}

static inline void shmem_quiet(void) {
    hopmark_await_puts();
}

static inline void shmem_fence(void) {
    shmem_quiet();
}

static inline void shmem_long_wait_until(long *counter, int comparison, long value) {
    if (comparison != SHMEM_CMP_GE)
        hopmark_unsupported("shmem", "any comparison but SHMEM_CMP_GE");
    hopmark_await(counter, value);
}

static inline void shmem_double_sum_to_all(double *target, const double *source, int count,
                                           int first, int log_stride, int pes, double *work,
                                           long *sync) {
    (void)work, (void)sync;
    if (count != 1 || first != 0 || log_stride != 0 || pes != shmem_n_pes())
        hopmark_unsupported("shmem", "a sum of more than one value, or over some of the PEs");
    *target = hopmark_sum("shmem", *source);
}

#endif
