/* Loops in which all ranks of a group take part. */
#ifndef HOPMARK_GROUPS_H
#define HOPMARK_GROUPS_H

#include "backend.h"

extern const hm_loop allgather, allreduce, alltoall, alltoallv, bcast, gather, reduce,
    reduce_scatter, scatter;
#define COLLECTIVES                                                                                \
    &allgather, &allreduce, &alltoall, &alltoallv, &bcast, &gather, &reduce, &reduce_scatter,      \
        &scatter
extern const hm_loop congestion, halo, overlap, quanta;

/* True if each rank's message is in its place, and came from that offset of its `send` buffer. */
static inline bool received_from_all(const hm_point *p, size_t offset) {
    size_t size = (size_t)p->size_bytes;
    for (int sender = 0; sender < p->ranks; sender++)
        if (!hm_holds(p->receive + (size_t)sender * size, size, sender, offset))
            return false;
    return true;
}

static inline int doubles_of(const hm_point *p) {
    return p->size_bytes / (int)sizeof(double);
}

/* For a check, fills `send` with whole numbers, whose sum is exact in any order. */
static inline void fill_terms(const hm_point *p, size_t count) {
    for (size_t i = 0; p->checking && i < count; i++)
        ((double *)p->send)[i] = hm_expected(p->rank, i);
}

/* True if `receive` holds the sums of those terms, from the `first` on. */
static inline bool received_sums(const hm_point *p, size_t first) {
    for (int i = 0; i < doubles_of(p); i++) {
        double sum = 0;
        for (int rank = 0; rank < p->ranks; rank++)
            sum += hm_expected(rank, first + (size_t)i);
        if (((const double *)p->receive)[i] != sum)
            return false;
    }
    return true;
}

#endif
