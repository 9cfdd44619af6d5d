/* The paradigm's barrier over all ranks. */
#include "kernels.h"

static void prepare(hm_point *p) {
    kernel_open(p, 2);
}

static void iterate(const hm_point *p, long count) {
    (void)p;
    for (long i = 0; i < count; i++)
        pg_barrier();
}

/* What a rank put before a barrier is there after it. */
static bool arrived(const hm_point *p) {
    const kernel_state *k = p->state;
    int left = (p->rank + p->ranks - 1) % p->ranks;
    pg_expect_put(k->members[left], 1, 1);
    pg_put(k->members[(p->rank + 1) % p->ranks], 1, 0, 1);
    pg_meet_all();
    return kernel_holds(p, 1, left, 0, 1);
}

const hm_loop barrier = {
    .name = "barrier",
    .prepare = prepare,
    .iterate = iterate,
    .release = kernel_close,
    .legs = 1,
    .directions = 1,
    .collective = true,
    .arrived = arrived,
};
