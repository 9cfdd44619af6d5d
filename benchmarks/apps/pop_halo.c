/* Ghost cells are filled from west and east, and then from south and north, which brings the
 * corners along. */
#include "pop.h"

#include <stdlib.h>

/* An edge of a plane: so many cells, so far apart, and where it starts on each side. */
typedef struct {
    size_t cells, stride, own[2], ghost[2];
} edge;

static edge edge_of(pop_shape s, int dimension) {
    if (dimension == 0)
        return (edge){s.ny, s.row, {s.row + 1, s.row + s.nx}, {s.row, s.row + s.nx + 1}};
    return (edge){s.row, 1, {s.row, s.ny * s.row}, {0, (s.ny + 1) * s.row}};
}

static void copy(const pop_block *b, edge e, double *start, size_t planes, double *buffer,
                 bool packing) {
    for (size_t k = 0; b->has_data && k < planes; k++, start += b->s.plane, buffer += e.cells)
        for (size_t i = 0; i < e.cells; i++)
            if (packing)
                buffer[i] = start[i * e.stride];
            else
                start[i * e.stride] = buffer[i];
}

static bool is_open(const pop_block *b, int dimension, int side) {
    return b->neighbour[dimension][side] != MPI_PROC_NULL;
}

/* Charges for packing or unpacking both sides, whether by our loops or by MPI's. */
static void charge(const pop_block *b, int dimension, size_t planes, bool by_mpi) {
    edge e = edge_of(b->s, dimension);
    double edges = (double)planes * (is_open(b, dimension, 0) + is_open(b, dimension, 1));
    hm_charge_copy(edges * (double)e.cells, (double)e.stride);
    if (by_mpi)
        hm_charge_datatype(edges * (e.stride > 1 ? (double)e.cells : 1));
}

static void exchange(const pop_block *b, int dimension, double *field, size_t planes) {
    edge e = edge_of(b->s, dimension);
    const int *peer = b->neighbour[dimension];
    bool packed = !b->derived_types;
    MPI_Datatype type = packed ? MPI_DOUBLE : b->edge[dimension][planes > 1];
    int count = packed ? (int)(e.cells * planes) : 1;
    MPI_Comm comm = b->point->comm;
    MPI_Request requests[4] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    double *in[2], *out[2];

    /* A message's tag is the side that it leaves by. */
    hm_doing(HM_OVERHEAD);
    for (int side = 0; side < 2; side++) {
        in[side] = packed ? b->buffers + side * b->buffer_length : field + e.ghost[side];
        out[side] = packed ? b->buffers + (2 + side) * b->buffer_length : field + e.own[side];
        if (!b->send_first)
            MPI_Irecv(in[side], count, type, peer[side], !side, comm, &requests[side]);
        if (packed && is_open(b, dimension, side))
            copy(b, e, field + e.own[side], planes, out[side], true);
    }
    charge(b, dimension, planes, !packed);
    for (int side = 0; side < 2; side++)
        MPI_Isend(out[side], count, type, peer[side], side, comm, &requests[2 + side]);
    hm_doing(HM_IDLE);
    for (int side = 1; b->send_first && side >= 0; side--)
        MPI_Recv(in[side], count, type, peer[side], !side, comm, MPI_STATUS_IGNORE);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    hm_doing(HM_OVERHEAD);
    for (int side = 0; side < 2; side++)
        if (packed && is_open(b, dimension, side))
            copy(b, e, field + e.ghost[side], planes, in[side], false);
    charge(b, dimension, planes, !packed);
}

void pop_update_halo(const pop_block *b, double *field, size_t planes) {
    size_t at_once = b->many_small ? 1 : planes;
    for (long k = 0; hm_repeats(b->point, k, (long)(planes / at_once)); k++)
        for (int dimension = 0; dimension < 2; dimension++)
            exchange(b, dimension, field + (size_t)k * b->s.plane, at_once);
    hm_doing(HM_BUSY);
}

/* The window has a slot for each dimension, side and direction. */
size_t pop_window_length(const hm_point *point) {
    long nx = hm_number(point, "nx"), ny = hm_number(point, "ny");
    return 8 * (size_t)((nx > ny ? nx : ny) + 2);
}

/* A global sum must lie between two calls, or a quick rank could overwrite a slot too soon. */
void pop_update_halo_one_sided(const pop_block *b, double *field) {
    const kernel_state *k = b->point->state;
    size_t slot = pop_window_length(b->point) / 8;
    for (int dimension = 0; dimension < 2; dimension++) {
        edge e = edge_of(b->s, dimension);
        size_t in = 4 * (size_t)dimension * slot, out = in + 2 * slot;
        int others[2], count = 0;
        hm_doing(HM_OVERHEAD);
        charge(b, dimension, 1, false);
        for (int side = 0; side < 2; side++) {
            if (!is_open(b, dimension, side))
                continue;
            int peer = k->members[b->neighbour[dimension][side]];
            copy(b, e, field + e.own[side], 1, k->window + out + side * slot, true);
            pg_put(peer, in + !side * slot, out + side * slot, e.cells);
            if (peer != k->members[b->point->rank] && !(count && others[0] == peer))
                others[count++] = peer;
        }
        hm_doing(HM_IDLE);
        pg_meet(others, count);
        if (!count)
            pg_complete(k->members[b->point->rank]);
        hm_doing(HM_OVERHEAD);
        charge(b, dimension, 1, false);
        for (int side = 0; side < 2; side++)
            if (is_open(b, dimension, side))
                copy(b, e, field + e.ghost[side], 1, k->window + in + side * slot, false);
    }
    hm_doing(HM_BUSY);
}

void pop_open_halo(pop_block *b) {
    b->buffer_length = 2 * b->levels * (b->s.row > b->s.ny ? b->s.row : b->s.ny);
    size_t bytes = 4 * b->buffer_length * sizeof(double);
    b->buffers = b->has_data ? hm_allocate(bytes) : hm_scratch(bytes);
    for (int dimension = 0; dimension < 2; dimension++) {
        edge e = edge_of(b->s, dimension);
        MPI_Datatype *types = b->edge[dimension];
        MPI_Type_vector((int)e.cells, 1, (int)e.stride, MPI_DOUBLE, &types[0]);
        MPI_Type_create_hvector(2 * (int)b->levels, 1, (MPI_Aint)(b->s.plane * sizeof(double)),
                                types[0], &types[1]);
        MPI_Type_commit(&types[0]);
        MPI_Type_commit(&types[1]);
    }
}

void pop_close_halo(pop_block *b) {
    (b->has_data ? free : hm_free_scratch)(b->buffers);
    for (int dimension = 0; dimension < 2; dimension++) {
        MPI_Type_free(&b->edge[dimension][1]);
        MPI_Type_free(&b->edge[dimension][0]);
    }
}
