/* A fixed quantum of work, over and over, with no communication. Only the OS makes one longer. */
#include "groups.h"

static void iterate(const hm_point *p, long count) {
    long steps = count * hm_number(p, "steps");
#ifdef HOPMARK_SIMULATED
    hopmark_spend(1e-9 * (double)steps);
#else
    /* Each step needs the last, and nothing leaves the registers. */
    unsigned long state = 1;
    for (long step = 0; step < steps; step++)
        state = state * 6364136223846793005u + (state >> 33);
    *(volatile char *)p->receive = (char)state;
#endif
}

const hm_loop quanta = {
    .name = "quanta",
    .iterate = iterate,
    .legs = 1,
    .directions = 1,
    .every_clock_counts = true,
};
