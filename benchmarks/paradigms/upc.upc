/* UPC, in the subset that simulators/runtimes/upc.h can also make into C. */
#include "paradigm.h"

#include <upc.h>
#include <upc_collective.h>

#include <stdlib.h>

/* All on one thread. C cannot spell that. */
#ifdef __UPC__
typedef shared[] double *block;
#else
typedef double *block;
#endif

static shared block *directory; /* of the windows, by thread */
static block *windows;          /* a private copy of it */
static double *window;
static shared double *values, *total;

double *pg_open(size_t length) {
    directory[MYTHREAD] = (block)upc_alloc(length * sizeof *window);
    upc_barrier;
    for (int thread = 0; thread < THREADS; thread++)
        windows[thread] = directory[thread];
    upc_barrier;
    return window = (double *)windows[MYTHREAD];
}

void pg_close(void) {
    upc_barrier;
    upc_free(windows[MYTHREAD]);
}

void pg_put(int rank, size_t there, size_t here, size_t length) {
    upc_memput(windows[rank] + there, window + here, length * sizeof *window);
}

void pg_get(int rank, size_t there, size_t here, size_t length) {
    upc_memget(window + here, windows[rank] + there, length * sizeof *window);
}

void pg_complete(int rank) {
    (void)rank;
    upc_fence;
}

/* The language has no way for just some threads to meet. */
void pg_meet(const int *ranks, int count) {
    (void)ranks, (void)count;
    upc_barrier;
}

void pg_barrier(void) {
    upc_barrier;
}

double pg_sum(double value) {
    values[MYTHREAD] = value;
    upc_all_reduceD(total, values, UPC_ADD, (size_t)THREADS, 1, NULL,
                    UPC_IN_ALLSYNC | UPC_OUT_ALLSYNC);
    upc_memget(&value, total, sizeof value);
    return value;
}

int main(int argc, char **argv) {
    directory = (shared block *)upc_all_alloc((size_t)THREADS, sizeof(block));
    values = (shared double *)upc_all_alloc((size_t)THREADS, sizeof(double));
    total = (shared double *)upc_all_alloc(1, sizeof(double));
    windows = calloc((size_t)THREADS, sizeof *windows);
    return windows ? pg_main(argc, argv, MYTHREAD) : 2;
}
