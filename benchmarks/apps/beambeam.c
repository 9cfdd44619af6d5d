/* One turn of the ring: a collision in 2 slices - 1 steps, the way round, and the output. */
#include "beambeam.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const phases[] = {"particles",     "green",        "column_sum",
                                     "row_sum",       "field_solver", "row_share",
                                     "beam_exchange", "output",       NULL};

enum { WRITTEN_ONE_IN = 100, CHECKED_EDGE = 16, CHECKED_PARTICLES = 64 };
static const double KICK = 1e-3, TUNE = 0.31;

static bool intact;

/* The slices that are inside the other bunch at a step. */
typedef struct {
    size_t first, count;
} overlap;

static size_t cells(const collider *c) {
    return c->nx * c->ny;
}

/* The cell to a particle's lower left, among the overlap's grids. Null if it is outside them. */
static double *cell_of(const collider *c, overlap o, const particle *p, double within[2]) {
    double x = p->x + (double)c->nx / 2, y = p->y + (double)c->ny / 2;
    size_t slice = (size_t)p->slice - o.first;
    if (slice >= o.count || !(x >= 0 && x < (double)c->nx - 1 && y >= 0 && y < (double)c->ny - 1))
        return NULL;
    within[0] = x - floor(x), within[1] = y - floor(y);
    return c->whole + slice * cells(c) + (size_t)y * c->nx + (size_t)x;
}

static void charge_particles(const collider *c, overlap o) {
    double count = (double)c->particle_count * (double)o.count / (double)c->slices;
    hm_charge_flops(count * (double)hm_number(c->point, "particle_flops") / 2, count);
}

static void deposit(const collider *c, overlap o) {
    double charge = 2 / ((double)c->particle_count * c->point->ranks), w[2], *cell;
    if (c->has_data)
        memset(c->whole, 0, o.count * cells(c) * sizeof *c->whole);
    for (size_t i = 0; c->has_data && i < c->particle_count; i++)
        if ((cell = cell_of(c, o, &c->particles[i], w))) {
            cell[0] += charge * (1 - w[0]) * (1 - w[1]);
            cell[1] += charge * w[0] * (1 - w[1]);
            cell[c->nx] += charge * (1 - w[0]) * w[1];
            cell[c->nx + 1] += charge * w[0] * w[1];
        }
    charge_particles(c, o);
}

static void kick(const collider *c, overlap o) {
    double w[2];
    const double *cell;
    for (particle *p = c->particles; c->has_data && p < c->particles + c->particle_count; p++)
        if ((cell = cell_of(c, o, p, w))) {
            const double *above = cell + c->nx;
            p->px += KICK * ((1 - w[1]) * (cell[1] - cell[0]) + w[1] * (above[1] - above[0]));
            p->py += KICK * ((1 - w[0]) * (above[0] - cell[0]) + w[0] * (above[1] - cell[1]));
        }
    charge_particles(c, o);
}

static void keep_in_step(const collider *c) {
    if (!c->barriers)
        return;
    hm_doing(HM_IDLE);
    MPI_Barrier(c->point->comm);
    hm_doing(HM_BUSY);
}

/* Each rank along a dimension gets the sum of everyone's part of that number. */
static void sum_along(const collider *c, int dimension, const double *parts, size_t length,
                      double *sum) {
    size_t bytes = length * sizeof *sum, count = (size_t)c->extent[dimension];
    keep_in_step(c);
    bb_exchange(c, dimension, false, bytes, parts, bytes, c->incoming, bytes);
    for (size_t i = 0; c->has_data && i < length; i++) {
        sum[i] = 0;
        for (size_t from = 0; from < count; from++)
            sum[i] += c->incoming[from * length + i];
    }
    hm_charge_flops((double)(length * count), (double)length);
    keep_in_step(c);
}

/* How many of so many like repetitions to run. Their weight makes up for the others. */
static size_t repeat(const collider *c, size_t due, double weight) {
    size_t run = hm_may_shorten(c->point) ? 1 : due;
    hm_weigh(weight * (double)due / (double)run);
    return run;
}

/* Slices are counted from the head of each bunch, so the first of one meets the last of the other.
 */
static void collide(const collider *c, overlap o, double weight) {
    size_t rows = (size_t)c->extent[ROW], turns = (o.count + rows - 1) / rows;
    size_t share = turns * c->strip, bytes = c->strip * sizeof(double);
    double *own = c->strips + (size_t)c->at[ROW] * share;

    hm_weigh(weight);
    hm_phase(GREEN);
    bb_transform_green(c);

    hm_phase(COLUMN_SUM);
    for (size_t s = 0, run = repeat(c, o.count, weight); s < run; s++)
        sum_along(c, MEMBER, c->whole + s * cells(c), c->strip,
                  c->strips + s % rows * share + s / rows * c->strip);
    hm_weigh(weight);
    hm_phase(ROW_SUM);
    sum_along(c, ROW, c->strips, share, own);

    hm_phase(FIELD_SOLVER);
    for (size_t turn = 0, run = repeat(c, turns, weight); turn < run; turn++)
        bb_solve(c, own + turn * c->strip);

    hm_weigh(weight);
    hm_phase(ROW_SHARE);
    bb_exchange(c, ROW, false, turns * bytes, own, 0, c->strips, turns * bytes);
    hm_phase(BEAM_EXCHANGE);
    for (size_t s = 0, run = repeat(c, o.count, weight); s < run; s++)
        bb_exchange(c, MEMBER, true, bytes, c->strips + s % rows * share + s / rows * c->strip, 0,
                    c->whole + (o.count - 1 - s) * cells(c), bytes);
    hm_weigh(weight);
}

/* A cell of each slice, another on each rank and at each step. */
static size_t probe(const collider *c, overlap o, int rank) {
    return (37 * (size_t)rank + 101 * (o.first + o.count)) % cells(c);
}

/* The potential that is due there, by a plain sum over all of the other beam's charge. */
static void sum_directly(const collider *c, overlap o, double *due) {
    int ranks = c->point->ranks;
    double *all = hm_allocate((size_t)ranks * o.count * sizeof *all);
    for (int rank = !c->at[BEAM] * ranks / 2, end = rank + ranks / 2; rank < end; rank++) {
        size_t there = probe(c, o, rank);
        for (size_t i = 0; i < o.count * cells(c); i++)
            if (c->whole[i] != 0)
                all[(size_t)rank * o.count + o.count - 1 - i / cells(c)] +=
                    c->whole[i] *
                    bb_green((double)(i % c->nx) - (double)(there % c->nx),
                             (double)(i % cells(c) / c->nx) - (double)(there / c->nx));
    }
    MPI_Allreduce(MPI_IN_PLACE, all, ranks * (int)o.count, MPI_DOUBLE, MPI_SUM, c->point->comm);
    memcpy(due, all + (size_t)c->point->rank * o.count, o.count * sizeof *due);
    free(all);
}

static void write_sample(const collider *c) {
    size_t count = c->particle_count / WRITTEN_ONE_IN + 1;
    hm_doing(HM_IO);
    char name[32]; /* in the folder that the program was started in, which all nodes share */
    snprintf(name, sizeof name, "particles-%d", c->point->rank);
    hm_write_temporary(name, c->particles, count * sizeof(particle));
}

/* Whether a simulation runs only the first half of the collision. The bunches part as they met. */
static bool is_halved(const hm_point *p) {
    return !hm_has_data(p) && !hm_is(p, "simulate", "all") && hm_is(p, "trace", "untraced");
}

static void turn(void *app) {
    const collider *c = app;
    bool shortened = is_halved(c->point);
    double *due = hm_allocate(c->slices * sizeof *due);
    for (size_t step = 1; step < (shortened ? c->slices + 1 : 2 * c->slices); step++) {
        size_t first = step > c->slices ? step - c->slices : 0;
        overlap o = {first, step - 2 * first};
        double weight = shortened && step < c->slices ? 2 : 1;
        hm_weigh(weight);
        hm_phase(PARTICLES);
        deposit(c, o);
        if (c->point->checking)
            sum_directly(c, o, due);
        collide(c, o, weight);
        for (size_t s = 0; c->point->checking && s < o.count; s++)
            intact &= fabs(c->whole[s * cells(c) + probe(c, o, c->point->rank)] - due[s]) < 1e-10;
        hm_phase(PARTICLES);
        kick(c, o);
    }
    free(due);
    double complex round = cexp(2 * M_PI * I * TUNE);
    for (particle *p = c->particles; c->has_data && p < c->particles + c->particle_count; p++) {
        double complex x = round * (p->x + I * p->px), y = round * (p->y + I * p->py);
        *p = (particle){creal(x), creal(y), cimag(x), cimag(y), p->slice};
    }
    hm_charge_flops(12 * (double)c->particle_count, (double)c->particle_count);
    hm_phase(OUTPUT);
    write_sample(c);
}

/* Bell-shaped, between -1 and 1. */
static double draw(uint64_t *state) {
    double sum = 0;
    for (int i = 0; i < 3; i++) {
        *state = *state * 6364136223846793005u + 1442695040888963407u;
        sum += (double)(*state >> 11) / 0x1p52 - 1;
    }
    return sum / 3;
}

static collider divide(const hm_point *p) {
    bool rows_first = hm_asks(p, "numbering", "rows-first");
    collider c = {
        .point = p,
        .has_data = hm_has_data(p),
        .barriers = hm_asks(p, "barriers", "around-sums"),
        .outer = rows_first ? MEMBER : ROW,
        .inner = rows_first ? ROW : MEMBER,
        .nx = (size_t)hm_number(p, "nx"),
        .ny = (size_t)hm_number(p, "ny"),
        .slices = (size_t)hm_number(p, "slices"),
        .particle_count = 2 * (size_t)hm_number(p, "particles") / (size_t)p->ranks + 1,
    };
    int members = common_divisor((int)hm_number(p, "column"), p->ranks / 2);
    members = common_divisor(members, common_divisor((int)c.nx, (int)c.ny));
    if (hm_checks_small(p)) {
        c.nx = c.ny = (size_t)(members > CHECKED_EDGE ? members : CHECKED_EDGE);
        c.particle_count = CHECKED_PARTICLES;
    }
    c.extent[BEAM] = 2, c.extent[ROW] = p->ranks / 2 / members, c.extent[MEMBER] = members;
    c.at[BEAM] = p->rank / (p->ranks / 2);
    c.at[c.outer] = p->rank / c.extent[c.inner] % c.extent[c.outer];
    c.at[c.inner] = p->rank % c.extent[c.inner];
    c.strip_rows = c.ny / (size_t)members;
    c.strip = c.strip_rows * c.nx;
    c.waves = c.nx / (size_t)members + 1;
    return c;
}

static void run(const hm_point *p) {
    collider c = divide(p);
    size_t padded = (c.slices + (size_t)c.extent[ROW]) * c.strip, columns = 2 * c.ny * c.waves;
    if (c.slices * c.strip > INT_MAX / sizeof(double))
        hm_die("a message would be over 2 GiB; use more ranks, or fewer cells or slices");
    size_t doubles = (c.slices + 1) * cells(&c) + 2 * padded;
    size_t bytes = (4 * columns + 2 * c.nx) * sizeof *c.green + doubles * sizeof *c.whole;
    c.green = c.has_data ? hm_allocate(bytes) : hm_scratch(bytes);
    c.spectrum = c.green + columns, c.outgoing = c.spectrum + columns;
    c.arrivals = c.outgoing + columns, c.line = c.arrivals + columns;
    c.whole = (double *)(c.line + 2 * c.nx), c.strips = c.whole + c.slices * cells(&c);
    c.incoming = c.strips + padded;

    c.particles = hm_allocate(c.has_data * c.particle_count * sizeof *c.particles);
    uint64_t seed = (uint64_t)p->rank;
    for (size_t i = 0; c.has_data && i < c.particle_count; i++) {
        particle *new = &c.particles[i];
        new->x = draw(&seed) * (double)c.nx / 3, new->px = draw(&seed) * (double)c.nx / 3;
        new->y = draw(&seed) * (double)c.ny / 3, new->py = draw(&seed) * (double)c.ny / 3;
        new->slice = (int)(i % c.slices);
    }

    intact = true;
    hm_expect_messages(is_halved(p) ? (double)(c.strip * sizeof(double)) : 0);
    hm_profile *profile = hm_profile_steps(p, phases, turn, &c);
    hm_expect_messages(0);
    char grid[48];
    snprintf(grid, sizeof grid, "2x%dx%d", c.extent[c.outer], c.extent[c.inner]);
    hm_report_profile(p, profile, grid);
    hm_free_profile(profile);
    free(c.particles);
    (c.has_data ? free : hm_free_scratch)(c.green);
}

static bool arrived(const hm_point *p) {
    (void)p;
    return intact;
}

const hm_loop beambeam3d = {.name = "beambeam3d", .run = run, .arrived = arrived};
