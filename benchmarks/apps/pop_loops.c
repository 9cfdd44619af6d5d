/* POP_LOOPS names this copy. */
#include "pop.h"

#define EACH_CELL(s, c)                                                                            \
    for (size_t j = 1; j <= (s).ny; j++)                                                           \
        for (size_t c = j * (s).row + 1, end = c + (s).nx; c < end; c++)

static const double DIFFUSION = 0.1, COUPLING = 0.05;

static void advance(pop_shape s, size_t levels, double *restrict next, const double *field,
                    const double *driver, const double *surface, size_t stride) {
    for (size_t k = 0; k < levels; k++, next += s.plane, field += s.plane, driver += s.plane) {
        const double *above = k ? field - s.plane : field;
        const double *below = k + 1 < levels ? field + s.plane : field;
        EACH_CELL (s, c) {
            double around = field[c - 1] + field[c + 1] + field[c - s.row] + field[c + s.row];
            double slopes =
                driver[c + stride] - driver[c - stride] + surface[c + stride] - surface[c - stride];
            next[c] = field[c] + DIFFUSION * (around + above[c] + below[c] - 6 * field[c]) -
                      COUPLING * slopes;
        }
    }
}

static void apply(pop_shape s, const pop_operator *a, const double *x, double *restrict ax) {
    const double *centre = a->centre, *east = a->east, *north = a->north, *corner = a->corner;
    size_t row = s.row;
    EACH_CELL (s, c) {
        ax[c] = centre[c] * x[c] + east[c] * x[c + 1] + east[c - 1] * x[c - 1] +
                north[c] * x[c + row] + north[c - row] * x[c - row] + corner[c] * x[c + row + 1] +
                corner[c - 1] * x[c + row - 1] + corner[c - row] * x[c - row + 1] +
                corner[c - row - 1] * x[c - row - 1];
    }
}

static double dot(pop_shape s, const double *x, const double *y) {
    double sum = 0;
    EACH_CELL (s, c) {
        sum += x[c] * y[c];
    }
    return sum;
}

static void combine(pop_shape s, double *restrict y, double of_y, const double *x, double of_x) {
    EACH_CELL (s, c) {
        y[c] = of_y * y[c] + of_x * x[c];
    }
}

static void divide(pop_shape s, double *restrict quotient, const double *x, const double *y) {
    EACH_CELL (s, c) {
        quotient[c] = x[c] / y[c];
    }
}

const pop_loops POP_LOOPS = {advance, apply, dot, combine, divide};
