#include "profile.h"
#include "internal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KINDS = HM_MAX_PHASES * HM_STATES, MAX_TALLIES = 256, MAX_SPANS = 50000 };

/* Only doubles, so that it travels as an array of them. */
typedef struct {
    double total_s, spent_s[KINDS];
} step_times;

typedef struct {
    int phase;
    const char *along, *across;
    size_t bytes;
    double count;
} tally;

struct hm_profile {
    const char *const *phases;
    step_times median;
    double min_s, max_s;
    tally tallies[MAX_TALLIES];
    int tally_count;
    long *spans; /* of the first step: a kind and its nanoseconds, in turn. Null unless traced */
    int span_count;
};

static struct {
    step_times *step;  /* null outside a timed one */
    hm_profile *first; /* null outside the first of those */
    int kind;          /* phase * HM_STATES + state */
    double weight, start_s, since_s;
} now;

static void add_span(hm_profile *profile, long length_ns) {
    long *next = profile->spans + 2 * profile->span_count;
    if (profile->span_count && next[-2] == now.kind) {
        next[-1] += length_ns;
    } else if (length_ns) {
        if (++profile->span_count > MAX_SPANS)
            hm_die("a timeline may have %d spans a rank; trace a smaller problem", MAX_SPANS);
        next[0] = now.kind;
        next[1] = length_ns;
    }
}

static void change_to(int kind) {
    if (now.step) {
        double moment_s = hm_now_s() - now.start_s;
        now.step->spent_s[now.kind] += now.weight * (moment_s - now.since_s);
        now.step->total_s += now.weight * (moment_s - now.since_s);
        if (now.first && now.first->spans)
            add_span(now.first, lround(moment_s * 1e9) - lround(now.since_s * 1e9));
        now.since_s = moment_s;
    }
    now.kind = kind;
}

void hm_phase(int phase) {
    change_to(phase * HM_STATES + HM_BUSY);
}

void hm_doing(hm_state state) {
    change_to(now.kind / HM_STATES * HM_STATES + (int)state);
}

void hm_weigh(double times) {
    change_to(now.kind);
    now.weight = times;
}

void hm_tally(const char *along, const char *across, size_t bytes, int messages) {
    if (!now.first || !messages)
        return;
    tally added = {now.kind / HM_STATES, along, across, bytes, 0}, *found = now.first->tallies;
    const tally *end = found + now.first->tally_count;
    while (found < end && (found->phase != added.phase || found->bytes != bytes ||
                           strcmp(found->along, along) || strcmp(found->across, across)))
        found++;
    if (found == end) {
        if (++now.first->tally_count > MAX_TALLIES)
            hm_die("a profile may have %d sizes of message", MAX_TALLIES);
        *found = added;
    }
    found->count += now.weight * messages;
}

bool hm_may_shorten(const hm_point *point) {
    return !hm_has_data(point) && hm_is(point, "simulate", "sample") &&
           hm_is(point, "trace", "untraced");
}

bool hm_repeats(const hm_point *point, long done, long due) {
    /* The first ones count once, as they absorb the ranks' late arrivals. */
    enum { SETTLING = 2, SAMPLED = 6 };
    if (due <= SAMPLED || !hm_may_shorten(point))
        return done < due;
    if (done == SETTLING)
        hm_weigh((double)(due - SETTLING) / (SAMPLED - SETTLING));
    if (done == SAMPLED)
        hm_weigh(1);
    return done < SAMPLED;
}

static int quicker_first(const void *left, const void *right) {
    double a = ((const step_times *)left)->total_s, b = ((const step_times *)right)->total_s;
    return (a > b) - (a < b);
}

hm_profile *hm_profile_steps(const hm_point *point, const char *const *phases,
                             void (*step)(void *app), void *app) {
    enum { DOUBLES = sizeof(step_times) / sizeof(double) };
    int steps = point->checking ? 1 : (int)point->min_samples;
    step_times *times = hm_allocate((size_t)steps * sizeof *times);
    hm_profile *profile = hm_allocate(sizeof *profile);
    profile->phases = phases;
    if (!point->checking && hm_is(point, "trace", "traced"))
        profile->spans = hm_allocate(2 * MAX_SPANS * sizeof *profile->spans);

    if (hm_needs_warm_up() && !point->checking)
        step(app);
    for (int s = 0; s < steps; s++) {
        hm_align(point->timed);
        now.step = &times[s], now.first = s ? NULL : profile, now.kind = 0, now.weight = 1;
        now.start_s = hm_now_s(), now.since_s = 0;
        step(app);
        change_to(0);
        now.step = NULL, now.first = NULL;
    }

    hm_align(point->timed); /* or a quick rank's sums would meet a slow one's messages */
    MPI_Allreduce(MPI_IN_PLACE, times, steps * DOUBLES, MPI_DOUBLE, MPI_SUM, point->comm);
    for (int s = 0; s < steps; s++) {
        times[s].total_s /= point->ranks;
        for (int kind = 0; kind < KINDS; kind++)
            times[s].spent_s[kind] /= point->ranks;
    }
    qsort(times, (size_t)steps, sizeof *times, quicker_first);
    profile->median = times[(steps - 1) / 2];
    profile->min_s = times[0].total_s;
    profile->max_s = times[steps - 1].total_s;
    free(times);
    return profile;
}

double hm_step_s(const hm_profile *profile) {
    return profile->median.total_s;
}

double hm_spent_s(const hm_profile *profile, int phase, hm_state state) {
    return profile->median.spent_s[phase * HM_STATES + (int)state];
}

static void report_times(const hm_point *point, const hm_profile *profile) {
    double by_state_s[HM_STATES] = {0};
    for (int phase = 0; profile->phases[phase]; phase++) {
        char metric[64];
        double phase_s = 0;
        for (hm_state state = 0; state < HM_STATES; state++) {
            phase_s += hm_spent_s(profile, phase, state);
            by_state_s[state] += hm_spent_s(profile, phase, state);
        }
        snprintf(metric, sizeof metric, "time_%s", profile->phases[phase]);
        hm_report(point, metric, phase_s);
    }
    hm_report(point, "time", hm_step_s(profile));
    hm_report(point, "time_min", profile->min_s);
    hm_report(point, "time_max", profile->max_s);
    hm_report(point, "time_spread", profile->max_s - profile->min_s);
    hm_report(point, "step_rate", 1 / hm_step_s(profile));
    hm_report(point, "time_compute", by_state_s[HM_BUSY]);
    hm_report(point, "time_communication", by_state_s[HM_OVERHEAD] + by_state_s[HM_IDLE]);
    hm_report(point, "time_io", by_state_s[HM_IO]);
}

static void print_timelines(FILE *out, const hm_point *point, const hm_profile *profile) {
    for (int rank = 0; rank < point->ranks; rank++) {
        int count = 2 * profile->span_count;
        if (rank) { /* into the first rank's own, which has been printed */
            MPI_Status status;
            MPI_Recv(profile->spans, 2 * MAX_SPANS, MPI_LONG, rank, 0, point->comm, &status);
            MPI_Get_count(&status, MPI_LONG, &count);
        }
        fputs(rank ? ",[" : "[", out);
        for (int i = 0; i < count; i++)
            fprintf(out, "%s%ld", i ? "," : "", profile->spans[i]);
        fputc(']', out);
    }
}

void hm_report_profile(const hm_point *point, const hm_profile *profile, const char *grid) {
    if (point->rank && profile->spans)
        MPI_Send(profile->spans, 2 * profile->span_count, MPI_LONG, 0, 0, point->comm);
    if (point->rank || point->checking)
        return;
    report_times(point, profile);
    FILE *out = hm_open_profile();
    fprintf(out, "{\"grid\":\"%s\",\"phases\":[", grid);
    for (int phase = 0; profile->phases[phase]; phase++)
        fprintf(out, "%s\"%s\"", phase ? "," : "", profile->phases[phase]);
    fputs("],\"messages\":[", out);
    for (const tally *t = profile->tallies; t < profile->tallies + profile->tally_count; t++)
        fprintf(out,
                "%s{\"phase\":\"%s\",\"along\":\"%s\",\"across\":\"%s\",\"size_bytes\":%zu,"
                "\"count\":%.0f}",
                t > profile->tallies ? "," : "", profile->phases[t->phase], t->along, t->across,
                t->bytes, t->count);
    fputs("],\"timelines\":[", out);
    if (profile->spans)
        print_timelines(out, point, profile);
    fputs("]}", out);
    fclose(out);
}

void hm_free_profile(hm_profile *profile) {
    if (profile)
        free(profile->spans);
    free(profile);
}
