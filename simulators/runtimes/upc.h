/* Makes a subset of UPC into C, for the simulator: the qualifier `shared` without a block size,
 * THREADS, MYTHREAD, upc_barrier, upc_fence, and the functions below. Anything else does not
 * compile or link. A pointer to shared is a plain address, so only the functions take time. */
#ifndef HOPMARK_UPC_H
#define HOPMARK_UPC_H

#include "machine.h"
#include "remote.h"

#define shared
#define THREADS hopmark_ranks()
#define MYTHREAD hopmark_rank()
#define upc_barrier hopmark_barrier("upc")
#define upc_fence hopmark_await_puts()

enum { UPC_ADD = 1, UPC_IN_ALLSYNC = 1, UPC_OUT_ALLSYNC = 2 };

static inline void *upc_alloc(size_t bytes) {
    return hopmark_expose(bytes);
}

/* The blocks lie side by side, as a cyclic array's elements seem to, but all on thread 0. */
static inline void *upc_all_alloc(size_t blocks, size_t bytes) {
    void *mine = hopmark_expose(MYTHREAD == 0 ? blocks * bytes : 0);
    hopmark_align();
    return hopmark_counterpart(mine, 0);
}

static inline void upc_free(void *memory) {
    hopmark_withdraw(memory);
}

static inline void upc_memput(void *target, const void *source, size_t bytes) {
    hopmark_put("upc", target, source, bytes);
}

static inline void upc_memget(void *target, const void *source, size_t bytes) {
    hopmark_get("upc", target, source, bytes);
}

static inline void upc_all_reduceD(void *target, const void *source, int operation, size_t count,
                                   size_t block, double (*function)(double, double), int flags) {
    (void)function, (void)flags;
    if (operation != UPC_ADD || count != (size_t)THREADS || block != 1)
        hopmark_unsupported("upc", "any reduction but the sum of one value from each thread");
    upc_barrier;
    double sum = hopmark_sum("upc", ((const double *)source)[MYTHREAD]);
    if (MYTHREAD == 0)
        *(double *)target = sum;
    upc_barrier;
}

#endif
