/* A proxy with the structure of the Parallel Ocean Program. The ocean is a channel, periodic from
 * west to east, and each rank has a block of it with a rim of ghost cells. */
#ifndef HOPMARK_POP_H
#define HOPMARK_POP_H

#include "kernels.h"
#include "profile.h"

typedef struct {
    size_t nx, ny;     /* without ghosts */
    size_t row, plane; /* strides, with them */
} pop_shape;

/* A symmetric 9-point operator. A cell's other weights are those that its neighbours have for it.
 */
typedef struct {
    double *centre, *east, *north,
        *corner; /* `corner` joins a cell's east and north neighbours too */
} pop_operator;

/* The inner loops, which are compiled once with vectorisation and once without. */
typedef struct {
    /* One field's step: diffusion, less the slopes of a 3D `driver` and a 2D `surface` along
     * `stride`. */
    void (*advance)(pop_shape s, size_t levels, double *next, const double *field,
                    const double *driver, const double *surface, size_t stride);
    void (*apply)(pop_shape s, const pop_operator *a, const double *x, double *ax);
    double (*dot)(pop_shape s, const double *x, const double *y);
    void (*combine)(pop_shape s, double *y, double of_y, const double *x, double of_x);
    void (*divide)(pop_shape s, double *quotient, const double *x, const double *y);
} pop_loops;
extern const pop_loops pop_vectorised, pop_unvectorised;

typedef struct {
    const hm_point *point;
    bool has_data, vectorised, derived_types, many_small, send_first, one_sided;
    bool trial; /* a simulation that only ranks the grid, and so leaves out the global sums */
    const pop_loops *loops;
    size_t whole[2], first[2], levels; /* the ocean's extents, and where this block starts */
    pop_shape s;
    int neighbour[2][2];     /* by dimension, the lower and the upper */
    MPI_Datatype edge[2][2]; /* by dimension: of one plane, and of two whole fields */
    double *buffers;         /* four of `buffer_length` */
    size_t buffer_length;
    double *velocity, *tracers, *spare; /* two fields each */
    double *pressure, *forcing, *flat, *residual, *direction, *work;
    pop_operator a;
} pop_block;

/* pop_halo.c */
size_t pop_window_length(const hm_point *point);
void pop_open_halo(pop_block *b);
void pop_close_halo(pop_block *b);
void pop_update_halo(const pop_block *b, double *field, size_t planes);
void pop_update_halo_one_sided(const pop_block *b, double *field);

/* pop_solver.c */
void pop_assemble(pop_block *b);
void pop_solve(pop_block *b);
bool pop_is_solved(pop_block *b);
void pop_charge(const pop_block *b, double flops_a_column);

#endif
