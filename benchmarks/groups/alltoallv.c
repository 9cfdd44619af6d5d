/* Each rank sends every other a message of its own, of one to four quarters of the size. */
#include "groups.h"

#include <limits.h>
#include <stdlib.h>

/* Two ranks send each other the same amount, so one list serves for sending and receiving. */
static int *counts_of(const hm_point *p) {
    return p->state;
}

static int *offsets_of(const hm_point *p) {
    return counts_of(p) + p->ranks;
}

static void prepare(hm_point *p) {
    if ((long)p->ranks * p->size_bytes > INT_MAX)
        hm_die("MPI_Alltoallv takes buffers of under 2 GiB; use a smaller size");
    p->state = hm_allocate(2 * (size_t)p->ranks * sizeof(int));
    for (int other = 0; other < p->ranks; other++) {
        counts_of(p)[other] = (int)((long)p->size_bytes * (1 + (p->rank + other) % 4) / 4);
        offsets_of(p)[other] = other * p->size_bytes;
    }
}

static void release(hm_point *p) {
    free(p->state);
}

static void iterate(const hm_point *p, long count) {
    for (long i = 0; i < count; i++)
        MPI_Alltoallv(p->send, counts_of(p), offsets_of(p), MPI_BYTE, p->receive, counts_of(p),
                      offsets_of(p), MPI_BYTE, p->comm);
}

static void start(const hm_point *p, MPI_Request *request) {
    MPI_Ialltoallv(p->send, counts_of(p), offsets_of(p), MPI_BYTE, p->receive, counts_of(p),
                   offsets_of(p), MPI_BYTE, p->comm, request);
}

static bool arrived(const hm_point *p) {
    for (int sender = 0; sender < p->ranks; sender++)
        if (!hm_holds(p->receive + offsets_of(p)[sender], (size_t)counts_of(p)[sender], sender,
                      (size_t)offsets_of(p)[p->rank]))
            return false;
    return true;
}

const hm_loop alltoallv = {
    .name = "alltoallv",
    .prepare = prepare,
    .iterate = iterate,
    .start = start,
    .release = release,
    .legs = 1,
    .directions = 1,
    .collective = true,
    .message_for_each_rank = true,
    .may_use_gpus = true,
    .arrived = arrived,
};
