/* The sum of one double from each rank, left on all: by the library's own call, or by gathering
 * the values on rank 0, which adds them and puts the sum back. */
#include "kernels.h"

enum { OWN, SUM, GATHERED };

static void prepare(hm_point *p) {
    kernel_open(p, GATHERED + (size_t)p->ranks);
}

static void gather_sum_broadcast(const hm_point *p, const kernel_state *k) {
    int root = k->members[0], others = p->rank == 0 ? p->ranks : 0;
    if (p->rank != 0)
        pg_put(root, GATHERED + (size_t)p->rank, OWN, 1);
    for (int r = 1; r < others; r++)
        pg_expect_put(k->members[r], GATHERED + (size_t)r, 1);
    pg_meet_all();

    if (p->rank == 0)
        k->window[SUM] = k->window[OWN];
    else
        pg_expect_put(root, SUM, 1);
    for (int r = 1; r < others; r++)
        k->window[SUM] += k->window[GATHERED + r];
    for (int r = 1; r < others; r++)
        pg_put(k->members[r], SUM, SUM, 1);
    pg_meet_all();
}

static void iterate(const hm_point *p, long count) {
    const kernel_state *k = p->state;
    bool library = hm_is(p, "algorithm", "library");
    for (long i = 0; i < count; i++)
        if (library)
            k->window[SUM] = pg_sum(k->window[OWN]);
        else
            gather_sum_broadcast(p, k);
}

static bool arrived(const hm_point *p) {
    double sum = 0;
    for (int r = 0; r < p->ranks; r++)
        sum += first_value(r, OWN);
    return ((const kernel_state *)p->state)->window[SUM] == sum;
}

const hm_loop global_sum = {
    .name = "global_sum",
    .prepare = prepare,
    .iterate = iterate,
    .release = kernel_close,
    .legs = 1,
    .directions = 1,
    .collective = true,
    .arrived = arrived,
};
