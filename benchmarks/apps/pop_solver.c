/* The barotropic solve of (SURFACE - div depth grad) pressure = forcing, with bilinear elements,
 * by conjugate gradients with the diagonal as preconditioner. */
#include "pop.h"

#include <math.h>

static const double SURFACE = 0.03, TOLERANCE = 1e-10;
enum {
    MOST_ITERATIONS = 10000,
    FLOPS_AN_ITERATION = 28, /* for each column */
};

/* Of the element whose south-west corner is a cell. Beyond the walls there is none. */
static double depth(const pop_block *b, size_t i, size_t j) {
    double x = (double)(b->first[0] + i) - 0.5, y = (double)(b->first[1] + j) - 0.5;
    if (y < 0 || y > (double)b->whole[1] - 1)
        return 0;
    return 1 + 0.5 * sin(2 * M_PI * x / (double)b->whole[0]) * cos(M_PI * y / (double)b->whole[1]);
}

void pop_assemble(pop_block *b) {
    for (size_t j = 0; j <= b->s.ny; j++)
        for (size_t i = 0; i <= b->s.nx; i++) {
            size_t c = j * b->s.row + i;
            double here = depth(b, i, j);
            double west = i ? depth(b, i - 1, j) : 0, south = j ? depth(b, i, j - 1) : 0;
            double all = here + west + south + (i && j ? depth(b, i - 1, j - 1) : 0);
            b->a.centre[c] = SURFACE + 2 * all / 3;
            b->a.east[c] = -(here + south) / 6;
            b->a.north[c] = -(here + west) / 6;
            b->a.corner[c] = -here / 3;
        }
}

void pop_charge(const pop_block *b, double flops_a_column) {
    double flops = flops_a_column * (double)(b->s.nx * b->s.ny);
    hm_charge_flops(flops, b->vectorised ? (double)b->s.nx : 0);
}

static double global_dot(const pop_block *b, const double *x, const double *y) {
    double sum = b->has_data ? b->loops->dot(b->s, x, y) : 1;
    hm_doing(HM_IDLE);
    if (b->trial)
        hm_align(b->point->timed);
    else if (b->one_sided)
        sum = pg_sum(sum);
    else
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, b->point->comm);
    hm_doing(HM_BUSY);
    return sum;
}

/* Returns the residual's squared length, by the preconditioner's measure. */
static double iterate(const pop_block *b, double length, double length_before) {
    const pop_loops *loops = b->has_data ? b->loops : NULL;
    if (loops)
        loops->combine(b->s, b->direction, length / length_before, b->work, 1);
    if (b->one_sided)
        pop_update_halo_one_sided(b, b->direction);
    else
        pop_update_halo(b, b->direction, 1);
    if (loops)
        loops->apply(b->s, &b->a, b->direction, b->work);
    pop_charge(b, FLOPS_AN_ITERATION);
    double step = length / global_dot(b, b->direction, b->work);
    if (loops) {
        loops->combine(b->s, b->pressure, 1, b->direction, step);
        loops->combine(b->s, b->residual, 1, b->work, -step);
        loops->divide(b->s, b->work, b->residual, b->a.centre);
    }
    return global_dot(b, b->residual, b->work);
}

/* With no data there is nothing to converge, so the point says how many iterations it takes. */
static void pretend(const pop_block *b) {
    long due = hm_number(b->point, "iterations");
    if (b->trial) { /* all ranks start each iteration together, so all are alike */
        hm_weigh((double)due);
        iterate(b, 1, 1);
        hm_weigh(1);
        return;
    }
    for (long done = 0; hm_repeats(b->point, done, due); done++)
        iterate(b, 1, 1);
}

void pop_solve(pop_block *b) {
    if (b->has_data) {
        b->loops->combine(b->s, b->pressure, 0, b->forcing, 0);
        b->loops->combine(b->s, b->residual, 0, b->forcing, 1);
        b->loops->divide(b->s, b->work, b->residual, b->a.centre);
    }
    double length = global_dot(b, b->residual, b->work), before = INFINITY;
    if (!b->has_data) {
        pretend(b);
        return;
    }
    double enough = length * TOLERANCE * TOLERANCE;
    for (int i = 0; !(length <= enough); i++) {
        if (i == MOST_ITERATIONS)
            hm_die("the solver did not converge in %d iterations", MOST_ITERATIONS);
        double next = iterate(b, length, before);
        before = length, length = next;
    }
}

/* By the true residual. The pressure's ghosts must be up to date. */
bool pop_is_solved(pop_block *b) {
    b->loops->apply(b->s, &b->a, b->pressure, b->work);
    b->loops->combine(b->s, b->work, 1, b->forcing, -1);
    double left = global_dot(b, b->work, b->work), given = global_dot(b, b->forcing, b->forcing);
    return sqrt(left) < 100 * TOLERANCE * sqrt(given);
}
