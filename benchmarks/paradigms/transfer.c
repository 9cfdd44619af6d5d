/* Rank 0 puts a window of messages, or gets one, and waits until all are done. */
#include "kernels.h"

/* The first half of the memory is sent, and the second received into. */
static size_t half(const hm_point *p) {
    return (size_t)p->size_bytes / sizeof(double) * (size_t)(p->checking ? p->window : 1);
}

static void prepare(hm_point *p) {
    kernel_open(p, 2 * half(p));
}

static void iterate(const hm_point *p, long count) {
    const kernel_state *k = p->state;
    int peer = k->members[1 - p->rank];
    bool put = hm_is(p, "operation", "put");
    size_t step = p->checking ? k->length : 0, into = half(p);
    for (long i = 0; i < count; i++) {
        for (size_t m = 0; m < (size_t)p->window; m++)
            if (p->rank == 0 && put)
                pg_put(peer, into + m * step, m * step, k->length);
            else if (p->rank == 0)
                pg_get(peer, m * step, into + m * step, k->length);
            else if (put)
                pg_expect_put(peer, into + m * step, k->length);
            else
                pg_serve_get(peer, m * step, k->length);
        (p->rank == 0 ? pg_complete : pg_serve_complete)(peer);
    }
}

static bool arrived(const hm_point *p) {
    pg_barrier();
    bool receives = p->rank == hm_is(p, "operation", "put");
    return receives ? kernel_holds(p, half(p), 1 - p->rank, 0, half(p))
                    : kernel_holds(p, 0, p->rank, 0, 2 * half(p));
}

const hm_loop transfer = {
    .name = "transfer",
    .group_size = 2,
    .prepare = prepare,
    .iterate = iterate,
    .release = kernel_close,
    .legs = 1,
    .directions = 1,
    .windowed = true,
    .arrived = arrived,
};
