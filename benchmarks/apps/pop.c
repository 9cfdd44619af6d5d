/* A time step of the ocean, and the search for the best grid of processors. */
#include "pop.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRACERS, MOMENTUM, BAROCLINIC_HALO, FORCING, BAROTROPIC_HALO, SOLVER, PHASES };
static const char *const phases[] = {
    "tracers", "momentum", "baroclinic_halo", "forcing", "barotropic_halo", "solver", NULL};

enum { PLANES_2D = 10, MOST_GRIDS = 256, CHECKED_EDGE = 24, CHECKED_LEVELS = 3 };
static const double STEPS_A_YEAR_AND_COLUMN = 365 * 24 / 320.0; /* an hour each, at one degree */

static bool intact;

/* Two fields, each driven by the other pair: the first along x, and the second along y. */
static void advance(pop_block *b, double **pair, const double *drivers, const double *surface) {
    size_t field = b->levels * b->s.plane, strides[] = {1, b->s.row};
    for (size_t f = 0; b->has_data && f < 2; f++)
        b->loops->advance(b->s, b->levels, b->spare + f * field, *pair + f * field,
                          drivers + f * field, surface, strides[f]);
    double *old = *pair;
    *pair = b->spare, b->spare = old;
    pop_charge(b, (double)b->levels * (double)hm_number(b->point, "cell_flops") / 2);
}

/* The convergence of the flow, as the mean over the depth. */
static void force(pop_block *b) {
    for (size_t k = 0; b->has_data && k < b->levels; k++) {
        const double *u = b->velocity + k * b->s.plane, *v = u + b->levels * b->s.plane;
        for (size_t j = 1; j <= b->s.ny; j++)
            for (size_t c = j * b->s.row + 1, end = c + b->s.nx; c < end; c++) {
                double out = u[c + 1] - u[c - 1] + v[c + b->s.row] - v[c - b->s.row];
                b->forcing[c] = (k ? b->forcing[c] : 0) - out / (2 * (double)b->levels);
            }
    }
    pop_charge(b, 5 * (double)b->levels);
}

static void step(void *block) {
    pop_block *b = block;
    hm_phase(MOMENTUM);
    advance(b, &b->velocity, b->tracers, b->pressure);
    hm_phase(BAROCLINIC_HALO);
    pop_update_halo(b, b->velocity, 2 * b->levels);
    hm_phase(FORCING);
    force(b);
    hm_phase(SOLVER);
    pop_solve(b);
    hm_phase(BAROTROPIC_HALO);
    pop_update_halo(b, b->pressure, 1);
    hm_phase(TRACERS);
    advance(b, &b->tracers, b->velocity, b->flat);
    pop_update_halo(b, b->tracers, 2 * b->levels);
}

/* A tracer at the start, at a place in the block. */
static double initial(const pop_block *b, size_t i, size_t j, size_t plane) {
    size_t x = (b->first[0] + b->whole[0] + i - 1) % b->whole[0], y = b->first[1] + j;
    bool in_wall = y == 0 || y > b->whole[1];
    return in_wall ? 0 : (double)((x * 7 + y * 13 + plane * 3) % 17) / 17;
}

static void fill(pop_block *b) {
    pop_assemble(b);
    for (size_t k = 0; k < 2 * b->levels; k++)
        for (size_t j = 1; j <= b->s.ny; j++)
            for (size_t i = 1; i <= b->s.nx; i++)
                b->tracers[k * b->s.plane + j * b->s.row + i] = initial(b, i, j, k);
    pop_update_halo(b, b->tracers, 2 * b->levels);
    for (size_t c = 0; b->point->checking && c < 2 * b->levels * b->s.plane; c++)
        intact &=
            b->tracers[c] == initial(b, c % b->s.row, c % b->s.plane / b->s.row, c / b->s.plane);
}

static pop_block divide(const hm_point *p, const int grid[2]) {
    pop_block b = {
        .point = p,
        .has_data = hm_has_data(p),
        .vectorised = hm_is(p, "code", "vectorised"),
        .derived_types = hm_is(p, "packing", "derived-types"),
        .many_small = hm_is(p, "messages", "many-small"),
        .send_first = hm_is(p, "order", "send-first"),
        .one_sided = !hm_is(p, "paradigm", "mpi"),
        .whole = {(size_t)hm_number(p, "nx"), (size_t)hm_number(p, "ny")},
        .levels = (size_t)hm_number(p, "levels"),
    };
    b.loops = b.vectorised ? &pop_vectorised : &pop_unvectorised;
    int at[] = {p->rank / grid[1], p->rank % grid[1]};
    size_t cells[2];
    for (int d = 0; d < 2; d++) {
        if (hm_checks_small(p) && b.whole[d] > CHECKED_EDGE + (size_t)grid[d])
            b.whole[d] = CHECKED_EDGE + (size_t)grid[d];
        if (hm_checks_small(p) && b.levels > CHECKED_LEVELS)
            b.levels = CHECKED_LEVELS;
        b.first[d] = b.whole[d] * (size_t)at[d] / (size_t)grid[d];
        cells[d] = b.whole[d] * (size_t)(at[d] + 1) / (size_t)grid[d] - b.first[d];
    }
    b.s = (pop_shape){cells[0], cells[1], cells[0] + 2, (cells[0] + 2) * (cells[1] + 2)};
    b.neighbour[0][0] = (p->rank + p->ranks - grid[1]) % p->ranks;
    b.neighbour[0][1] = (p->rank + grid[1]) % p->ranks;
    b.neighbour[1][0] = at[1] > 0 ? p->rank - 1 : MPI_PROC_NULL;
    b.neighbour[1][1] = at[1] + 1 < grid[1] ? p->rank + 1 : MPI_PROC_NULL;
    return b;
}

/* The forcing and the pressure of the whole ocean, as doubles, for a comparison outside. */
static void write_answer(const pop_block *b, const char *path) {
    size_t cells = b->whole[0] * b->whole[1];
    double *all = hm_allocate(2 * cells * sizeof *all);
    for (size_t j = 0; j < b->s.ny; j++)
        for (size_t i = 0; i < b->s.nx; i++) {
            size_t there = (b->first[1] + j) * b->whole[0] + b->first[0] + i;
            all[there] = b->forcing[(j + 1) * b->s.row + i + 1];
            all[cells + there] = b->pressure[(j + 1) * b->s.row + i + 1];
        }
    MPI_Allreduce(MPI_IN_PLACE, all, 2 * (int)cells, MPI_DOUBLE, MPI_SUM, b->point->comm);
    if (b->point->rank == 0) {
        FILE *file = fopen(path, "wb");
        if (!file || fwrite(all, sizeof *all, 2 * cells, file) != 2 * cells || fclose(file))
            hm_die("cannot write %s", path);
    }
    free(all);
}

static hm_profile *run_on(const hm_point *p, const int grid[2], bool trial) {
    pop_block b = divide(p, grid);
    b.trial = trial;
    size_t pair = 2 * b.levels * b.s.plane;
    size_t bytes = (3 * pair + PLANES_2D * b.s.plane) * sizeof(double);
    double *memory = b.has_data ? hm_allocate(bytes) : hm_scratch(bytes);
    b.velocity = memory, b.tracers = memory + pair, b.spare = memory + 2 * pair;
    double **planes[PLANES_2D] = {&b.pressure, &b.forcing,  &b.flat,   &b.residual, &b.direction,
                                  &b.work,     &b.a.centre, &b.a.east, &b.a.north,  &b.a.corner};
    for (size_t n = 0; n < PLANES_2D; n++)
        *planes[n] = memory + 3 * pair + n * b.s.plane;
    pop_open_halo(&b);
    if (b.has_data)
        fill(&b);
    if (b.one_sided && !trial)
        pg_sum(0); /* a runtime may set itself up on the first */

    hm_profile *profile = hm_profile_steps(p, phases, step, &b);
    if (p->checking) {
        step(&b); /* so that the pressure has had its effect too */
        intact &= pop_is_solved(&b);
        if (hm_has(p, "answer"))
            write_answer(&b, hm_word(p, "answer"));
    }
    pop_close_halo(&b);
    (b.has_data ? free : hm_free_scratch)(memory);
    return profile;
}

static double nx, ny;

static int shorter_rim_first(const void *left, const void *right) {
    const int *a = left, *b = right;
    double longer = nx / a[0] + ny / a[1] - (nx / b[0] + ny / b[1]);
    return longer ? (longer > 0) - (longer < 0) : a[0] - b[0];
}

/* The point's own grid; or else all, those with the squarest blocks first. */
static int list_grids(const hm_point *p, int grids[][2]) {
    int count = 0;
    nx = (double)hm_number(p, "nx"), ny = (double)hm_number(p, "ny");
    for (int across = 1; across <= p->ranks; across++) {
        int up = p->ranks / across;
        char name[32];
        snprintf(name, sizeof name, "%dx%d", across, up);
        if (across * up == p->ranks && across <= nx && up <= ny &&
            (!hm_has(p, "grid") || hm_is(p, "grid", name)))
            grids[count][0] = across, grids[count++][1] = up;
    }
    if (!count)
        hm_die("no such 2D grid of %d ranks gives each a cell of %.0f by %.0f", p->ranks, nx, ny);
    qsort(grids, (size_t)count, sizeof *grids, shorter_rim_first);
    return count;
}

/* Moves to place `next` the untried grid whose ranks along a row are nearest to a number. */
static void bring_forward(int grids[][2], int next, int count, double across) {
    for (int g = next + 1; g < count; g++)
        if (fabs(log(grids[g][0] / across)) < fabs(log(grids[next][0] / across)))
            for (int d = 0; d < 2; d++) {
                int extent = grids[g][d];
                grids[g][d] = grids[next][d], grids[next][d] = extent;
            }
}

static void report_halves(const hm_point *p, const hm_profile *profile) {
    double busy_s = 0, communicating_s = 0;
    for (int phase = FORCING; phase < PHASES; phase++) {
        busy_s += hm_spent_s(profile, phase, HM_BUSY);
        communicating_s +=
            hm_spent_s(profile, phase, HM_OVERHEAD) + hm_spent_s(profile, phase, HM_IDLE);
    }
    hm_report(p, "time_baroclinic", hm_step_s(profile) - busy_s - communicating_s);
    hm_report(p, "time_barotropic", busy_s + communicating_s);
    hm_report(p, "time_barotropic_compute", busy_s);
    hm_report(p, "time_barotropic_communication", communicating_s);
    hm_report(p, "year_rate", 1 / (hm_step_s(profile) * STEPS_A_YEAR_AND_COLUMN * nx));
}

/* Long rows vectorise better, so the search doubles them while that gains. It then tries the
 * neighbours of the best grid. */
static void run(const hm_point *p) {
    int grids[MOST_GRIDS][2], all = list_grids(p, grids), chosen = 0;
    int count = (int)fmin(all, (double)hm_number(p, "grids"));
    bool gaining = true, trials = count > 1 && hm_may_shorten(p);
    hm_profile *best = NULL;
    intact = true;
    for (int g = 0; g < count; g++) {
        if (best)
            bring_forward(grids, g, all, grids[chosen][0] / (gaining ? 2.0 : 1.0));
        hm_profile *profile = run_on(p, grids[g], trials);
        bool better = !best || hm_step_s(profile) < hm_step_s(best);
        hm_free_profile(better ? best : profile);
        gaining &= better;
        if (better)
            best = profile, chosen = g;
    }
    if (trials) {
        hm_free_profile(best);
        best = run_on(p, grids[chosen], false);
    }
    char name[32];
    snprintf(name, sizeof name, "%dx%d", grids[chosen][0], grids[chosen][1]);
    if (p->rank == 0)
        report_halves(p, best);
    hm_report_profile(p, best, name);
    hm_free_profile(best);
}

static void prepare(hm_point *p) {
    kernel_open(p, pop_window_length(p));
}

static bool arrived(const hm_point *p) {
    (void)p;
    return intact;
}

const hm_loop pop = {
    .name = "pop",
    .prepare = prepare,
    .run = run,
    .release = kernel_close,
    .arrived = arrived,
};
