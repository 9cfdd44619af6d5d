/* Warm-up, the choice of batch and sample count, and taking the samples. */
#include "internal.h"

#include <math.h>
#include <stdlib.h>

enum {
    TICKS_PER_SAMPLE = 100,  /* so the timer's error is at most 1% */
    TICKS_PER_ITERATION = 5, /* the fewest with which an iteration is timed alone */
    MAX_SAMPLES = 1000000,
    SHORT_WINDOW = 16,
};
static const double WARM_UP_SHARE = 0.1;    /* of the budget, for the warm-up */
static const double LONG_SHARE = 0.2;       /* of the limit, for an iteration to count as long */
static const double LEAST_WARM_UP_S = 1e-3; /* for a single window to do as the warm-up */

static double elapsed(const hm_loop *loop, const hm_point *point, long count) {
    double start = MPI_Wtime();
    loop->iterate(point, count);
    return MPI_Wtime() - start;
}

/* Runs rounds of doubling length, all groups in step, and returns an iteration's time. It takes
 * the quickest round that the timer could resolve, so one interruption does not spoil it. */
static double warm_up(const hm_loop *loop, const hm_point *point, double least_s, double enough_s) {
    double iteration_s = INFINITY, spent_s = 0;
    loop->iterate(point, 1); /* makes connections and faults pages in */
    for (long count = 1, more = 1; more; count *= 2) {
        double round_s = elapsed(loop, point, count);
        if (round_s >= least_s)
            iteration_s = fmin(iteration_s, round_s / (double)count);
        spent_s += round_s;
        long mine = point->rank == 0 && (round_s < least_s || spent_s < enough_s);
        MPI_Allreduce(&mine, &more, 1, MPI_LONG, MPI_MAX, point->timed);
    }
    MPI_Bcast(&iteration_s, 1, MPI_DOUBLE, 0, point->comm);
    return iteration_s;
}

static double slowest(const hm_point *point, double mine_s) {
    MPI_Allreduce(MPI_IN_PLACE, &mine_s, 1, MPI_DOUBLE, MPI_MAX, point->timed);
    return mine_s;
}

/* Doubles the window from one message, and stops early if an iteration lasts `long_s`. It returns
 * this group's time for that iteration, or for a whole window that lasts `warm_s`, and otherwise 0.
 * One slow iteration could be an interruption, so the one before it must have been slow too. */
static double shorten_window(const hm_loop *loop, hm_point *point, double long_s, double warm_s) {
    int whole = point->window;
    point->window = 1;
    double before_s = slowest(point, elapsed(loop, point, 1));
    for (;;) {
        double mine_s = elapsed(loop, point, 1), slowest_s = slowest(point, mine_s);
        if (whole > 1 && point->window == whole)
            long_s = fmin(long_s, warm_s);
        if (slowest_s >= long_s && before_s >= long_s / 4) {
            MPI_Bcast(&mine_s, 1, MPI_DOUBLE, 0, point->comm);
            return mine_s;
        }
        if (point->window == whole)
            return 0;
        point->window = 2 * point->window < whole ? 2 * point->window : whole;
        before_s = slowest_s;
    }
}

typedef struct {
    long count, batch;
    long least_batch; /* for the tail: 1, unless the timer is coarse or iterations alternate */
    double duration_s;
} sampling;

/* `iteration_s` is 0 unless it is known already. */
static sampling choose_sampling(const hm_loop *loop, const hm_point *point,
                                const hm_options *options, double resolution_s,
                                double iteration_s) {
    /* With no budget to fill, there is no need to estimate an iteration's time either. */
    if (!hm_needs_warm_up() && loop->collective && point->budget_s == 0)
        return (sampling){options->min_samples, 1, 1, 0};
    double least_s = TICKS_PER_SAMPLE * resolution_s;
    if (iteration_s == 0)
        iteration_s = warm_up(loop, point, least_s, WARM_UP_SHARE * point->budget_s);
    if (loop->collective) /* all groups keep in step */
        iteration_s = slowest(point, iteration_s);
    long batch = (long)fmax(1, ceil(least_s / iteration_s));
    long least_batch = (long)fmax(1, ceil(TICKS_PER_ITERATION * resolution_s / iteration_s));
    /* When both ranks send at once, one can run a message ahead, and iterations then alternate
     * between short and long. A median of those would be one or the other. */
    if (!loop->collective && loop->directions == 2 && point->window < SHORT_WINDOW) {
        batch += batch % 2;
        least_batch += least_batch % 2;
    }
    double sample_s = (double)batch * iteration_s;
    double wanted_s = (double)options->min_samples * sample_s;
    if (options->limit_s > 0)
        wanted_s = fmin(wanted_s, fmax(options->limit_s, sample_s));

    /* Groups run for the same time, not the same count: a quick group that stopped early would
     * leave a slow one an empty network. */
    double duration_s = slowest(point, fmax(point->budget_s, wanted_s));
    long count = lround(fmin(duration_s / sample_s, MAX_SAMPLES));
    if (hm_asks(point, "start", "clock") || hm_asks(point, "cache", "cold"))
        batch = least_batch = 1; /* a second iteration would start warm, and when it can */
    return (sampling){count, batch, least_batch, duration_s};
}

/* Returns the time of one message in each of `count` batches, for free(). */
static double *take_samples(const hm_loop *loop, const hm_point *point, long count, long batch) {
    double *samples = hm_allocate((size_t)count * sizeof *samples);
    bool cold = hm_asks(point, "cache", "cold");
    for (long i = 0; i < count; i++) {
        if (cold)
            hm_evict_buffers(loop, point);
        if (loop->collective || cold)
            hm_align(loop->collective ? point->timed : point->comm);
        samples[i] = elapsed(loop, point, batch) / ((double)batch * loop->legs * point->window);
    }
    return samples;
}

/* The same, from a common start. An iteration for which a rank was late is taken again. The waits
 * take time too, so this may stop early, and lowers the count. */
static double *take_samples_by_clock(const hm_loop *loop, const hm_point *point, sampling *chosen,
                                     double resolution_s) {
    double *samples = hm_allocate((size_t)chosen->count * sizeof *samples);
    hm_clock clock = hm_common_clock(point->timed, resolution_s);
    long taken = 0;
    while (taken < chosen->count &&
           (taken < point->min_samples || clock.now_s < clock.began_s + 2 * chosen->duration_s)) {
        if (hm_asks(point, "cache", "cold"))
            hm_evict_buffers(loop, point);
        double start_s = hm_await_start(&clock);
        loop->iterate(point, 1);
        samples[taken] = (MPI_Wtime() - start_s) / loop->legs;
        taken += hm_all_were_in_time(&clock);
    }
    chosen->count = taken;
    return samples;
}

/* Adds single iterations to the result and the histogram: of a collective, its slowest rank's. */
static void keep_iterations(const hm_loop *loop, const hm_point *point, double *times, long count,
                            hm_result *result) {
    result->iterations = hm_summarise(times, count);
    if (loop->collective && count > 1) {
        hm_align(point->timed); /* or a quick group's messages would meet a slow one's */
        MPI_Reduce(point->rank ? times : MPI_IN_PLACE, point->rank ? NULL : times, (int)count,
                   MPI_DOUBLE, MPI_MAX, 0, point->comm);
    }
    if (loop->collective)
        result->slowest_s = hm_summarise(times, count).median_s;
    if (count > 1 && (point->rank == 0 || loop->every_clock_counts))
        hm_add_to_histogram(times, count);
}

hm_result hm_time(const hm_loop *loop, hm_point *point, const hm_options *options,
                  double resolution_s) {
    /* A long iteration needs no more warm-up than it has had by now. */
    double long_s = 0;
    if (options->limit_s > 0)
        long_s = shorten_window(loop, point, LONG_SHARE * options->limit_s,
                                fmax(WARM_UP_SHARE * point->budget_s, LEAST_WARM_UP_S));
    sampling chosen = choose_sampling(loop, point, options, resolution_s, long_s);

    if (!loop->collective && long_s == 0)
        loop->iterate(point, 1); /* ranks leave a collective at different times; this realigns */
    double *samples = loop->collective && hm_asks(point, "start", "clock")
                          ? take_samples_by_clock(loop, point, &chosen, resolution_s)
                          : take_samples(loop, point, chosen.count, chosen.batch);
    hm_result result = {
        .batches = hm_summarise(samples, chosen.count),
        .samples = (double)chosen.count,
        .batch = (double)chosen.batch,
        .window = point->window,
    };
    if (chosen.batch > chosen.least_batch) { /* a batch's mean hides its slow iterations */
        free(samples);
        samples = take_samples(loop, point, chosen.count, chosen.least_batch);
    }
    keep_iterations(loop, point, samples, chosen.count, &result);
    free(samples);
    return result;
}
