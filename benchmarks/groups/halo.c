/* A periodic, nonblocking exchange of the faces of each rank's block of doubles. Packing and
 * unpacking are timed, and overlap the messages. The block's first dimension is contiguous. */
#include "groups.h"

#include <limits.h>
#include <stdlib.h>

enum { MAX_DIMENSIONS = 3, MAX_FACES = 2 * MAX_DIMENSIONS, CHECKED_EDGE = 4, COARSER = 10 };

typedef struct {
    MPI_Comm grid;
    int faces;                /* face 2d is the lower one of dimension d, and 2d + 1 the upper */
    int neighbour[MAX_FACES]; /* across each */
    size_t edge, face_cells;
    double *cells; /* with a layer of ghosts all round; null when a simulation is timed */
    double *buffers;
} block;

static size_t power(size_t base, int exponent) {
    return exponent ? base * power(base, exponent - 1) : 1;
}

/* Copies the layer at a depth along a dimension, without ghosts at its rim, to or from a buffer. */
static void copy_layer(const block *b, int dimension, size_t depth, double *buffer, bool packing) {
    size_t side = b->edge + 2, rows = b->face_cells / b->edge;
    size_t step = dimension == 0 ? side : 1, row_step = dimension == 2 ? side : side * side;
    hm_charge_copy((double)b->face_cells, (double)step);
    if (!b->cells)
        return;
    double *first = b->cells + depth * power(side, dimension) + step;
    for (size_t row = 0; row < rows; row++, buffer += b->edge) {
        double *cell = first + (b->faces == MAX_FACES ? (row + 1) * row_step : 0);
        if (packing)
            for (size_t i = 0; i < b->edge; i++)
                buffer[i] = cell[i * step];
        else
            for (size_t i = 0; i < b->edge; i++)
                cell[i * step] = buffer[i];
    }
}

static void iterate(const hm_point *p, long count) {
    const block *b = p->state;
    int cells = (int)b->face_cells;
    double *in = b->buffers, *out = in + (size_t)b->faces * b->face_cells;
    MPI_Request receives[MAX_FACES], sends[MAX_FACES];
    for (long i = 0; i < count; i++) {
        /* A message's tag is the face that it leaves by. */
        for (int f = 0; f < b->faces; f++)
            MPI_Irecv(in + f * b->face_cells, cells, MPI_DOUBLE, b->neighbour[f], f ^ 1, b->grid,
                      &receives[f]);
        for (int f = 0; f < b->faces; f++) {
            copy_layer(b, f / 2, f % 2 ? b->edge : 1, out + f * b->face_cells, true);
            MPI_Isend(out + f * b->face_cells, cells, MPI_DOUBLE, b->neighbour[f], f, b->grid,
                      &sends[f]);
        }
        for (int done = 0, f; done < b->faces; done++) {
            MPI_Waitany(b->faces, receives, &f, MPI_STATUS_IGNORE);
            copy_layer(b, f / 2, f % 2 ? b->edge + 1 : 0, in + f * b->face_cells, false);
        }
        MPI_Waitall(b->faces, sends, MPI_STATUSES_IGNORE);
    }
}

static size_t cell_count(const block *b) {
    return power(b->edge + 2, b->faces / 2);
}

/* What a rank's cell holds at the start. */
static double mark(const block *b, int rank, size_t cell) {
    return (double)rank * (double)cell_count(b) + (double)cell + 1;
}

static void prepare(hm_point *p) {
    block *b = p->state = hm_allocate(sizeof *b);
    int extents[MAX_DIMENSIONS], periodic[MAX_DIMENSIONS] = {1, 1, 1}, dimensions = 0, rank;
    char *rest = (char *)hm_word(p, "grid");
    for (; *rest && dimensions < MAX_DIMENSIONS; rest += *rest == 'x')
        extents[dimensions++] = (int)strtol(rest, &rest, 10);
    if (*rest || dimensions < 2)
        hm_die("a halo's grid has two or three dimensions");
    MPI_Cart_create(p->comm, dimensions, extents, periodic, hm_is(p, "mapping", "cart"), &b->grid);
    MPI_Comm_rank(b->grid, &rank);
    for (int d = 0; d < dimensions; d++)
        MPI_Cart_shift(b->grid, d, 1, &b->neighbour[2 * d], &b->neighbour[2 * d + 1]);

    bool real_data = hm_has_data(p);
    b->edge = (size_t)hm_number(p, "edge");
    if (hm_checks_small(p) && b->edge > CHECKED_EDGE)
        b->edge = CHECKED_EDGE;
    b->faces = 2 * dimensions;
    b->face_cells = power(b->edge, dimensions - 1);
    if (b->face_cells > INT_MAX / sizeof(double))
        hm_die("with an edge of %zu, a face is too large for one message", b->edge);
    size_t bytes = 2 * (size_t)b->faces * b->face_cells * sizeof(double);
    b->buffers = real_data ? hm_allocate(bytes) : hm_scratch(bytes);
    b->cells = real_data ? hm_allocate(cell_count(b) * sizeof(double)) : NULL;
    for (size_t cell = 0; real_data && cell < cell_count(b); cell++)
        b->cells[cell] = mark(b, rank, cell);
    /* A random order has the longest routes, and is by far the slowest to simulate. */
    hm_expect_copying((double)bytes * (hm_is(p, "mapping", "random") ? COARSER : 1));
}

static void release(hm_point *p) {
    block *b = p->state;
    hm_expect_copying(0);
    if (b->cells)
        free(b->buffers);
    else
        hm_free_scratch(b->buffers);
    MPI_Comm_free(&b->grid);
    free(b->cells);
    free(b);
}

/* A ghost of one face holds the neighbour's cell from the far side. All others are untouched. */
static bool arrived(const hm_point *p) {
    const block *b = p->state;
    size_t side = b->edge + 2;
    int rank;
    MPI_Comm_rank(b->grid, &rank);
    for (size_t cell = 0; cell < cell_count(b); cell++) {
        int ghost_of = 0;
        double due = 0;
        for (int d = 0; d < b->faces / 2; d++) {
            size_t stride = power(side, d), at = cell / stride % side, across = b->edge * stride;
            if (at == 0 || at == side - 1) {
                ghost_of++;
                due = mark(b, b->neighbour[2 * d + (at > 0)], at ? cell - across : cell + across);
            }
        }
        if (b->cells[cell] != (ghost_of == 1 ? due : mark(b, rank, cell)))
            return false;
    }
    return true;
}

const hm_loop halo = {
    .name = "halo",
    .prepare = prepare,
    .iterate = iterate,
    .release = release,
    .legs = 1,
    .directions = 2,
    .collective = true,
    .arrived = arrived,
};
