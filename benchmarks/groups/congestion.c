/* Every fourth rank is a victim, and is timed: in a ring exchange, or in an allreduce. Meanwhile
 * the others stay quiet, or load the network with alltoalls, or all send to one of them. */
#include "groups.h"

#include <stdlib.h>

enum { RANKS_A_VICTIM = 4, LOAD_BYTES = 128 * 1024 };

static void load_until(const hm_point *p, MPI_Request *victims_done) {
    char *buffer = hm_scratch(2 * (size_t)LOAD_BYTES * (size_t)p->ranks);
    char *received = buffer + (size_t)LOAD_BYTES * (size_t)p->ranks;
    for (int done = 0, all_done = 0; !all_done;) {
        if (hm_is(p, "load", "alltoall"))
            MPI_Alltoall(buffer, LOAD_BYTES, MPI_BYTE, received, LOAD_BYTES, MPI_BYTE, p->comm);
        else
            MPI_Gather(buffer, LOAD_BYTES, MPI_BYTE, received, LOAD_BYTES, MPI_BYTE, 0, p->comm);
        if (p->rank == 0)
            MPI_Test(victims_done, &done, MPI_STATUS_IGNORE);
        all_done = done;
        MPI_Bcast(&all_done, 1, MPI_INT, 0, p->comm);
    }
    hm_free_scratch(buffer);
}

/* The ranks that load the network do all their work here. `state` keeps the whole group. */
static void prepare(hm_point *p) {
    MPI_Comm *whole = p->state = hm_allocate(sizeof *whole);
    *whole = p->comm;
    int last = p->ranks - 1;
    bool victim = p->rank % RANKS_A_VICTIM == 0 || (p->ranks == RANKS_A_VICTIM && p->rank == last);
    MPI_Comm_split(*whole, victim, p->rank, &p->comm);
    MPI_Comm_rank(p->comm, &p->rank);
    MPI_Comm_size(p->comm, &p->ranks);
    p->timed = victim ? p->comm : MPI_COMM_NULL;
    for (int i = 0; p->checking && i < p->size_bytes; i++)
        p->send[i] = hm_expected(p->rank, (size_t)i);
    if (hm_is(p, "victim", "allreduce"))
        allreduce.prepare(p);
    if (victim || p->checking || hm_is(p, "load", "quiet"))
        return;
    MPI_Request victims_done = MPI_REQUEST_NULL;
    if (p->rank == 0)
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, *whole, &victims_done);
    load_until(p, &victims_done);
}

static void release(hm_point *p) {
    MPI_Comm *whole = p->state;
    if (p->timed != MPI_COMM_NULL && !p->checking && !hm_is(p, "load", "quiet")) {
        MPI_Barrier(p->comm);
        if (p->rank == 0) /* to the first rank that is no victim */
            MPI_Send(NULL, 0, MPI_BYTE, 1, 0, *whole);
    }
    MPI_Comm_free(&p->comm);
    p->comm = *whole;
    MPI_Comm_rank(p->comm, &p->rank);
    MPI_Comm_size(p->comm, &p->ranks);
    free(whole);
}

static int left_of(const hm_point *p) {
    return (p->rank + p->ranks - 1) % p->ranks;
}

static void iterate(const hm_point *p, long count) {
    if (hm_is(p, "victim", "allreduce"))
        allreduce.iterate(p, count);
    else
        for (long i = 0; i < count; i++)
            MPI_Sendrecv(p->send, p->size_bytes, MPI_BYTE, (p->rank + 1) % p->ranks, 0, p->receive,
                         p->size_bytes, MPI_BYTE, left_of(p), 0, p->comm, MPI_STATUS_IGNORE);
}

static bool arrived(const hm_point *p) {
    return hm_is(p, "victim", "allreduce") ? allreduce.arrived(p) : hm_received_from(p, left_of(p));
}

const hm_loop congestion = {
    .name = "congestion",
    .prepare = prepare,
    .iterate = iterate,
    .release = release,
    .legs = 1,
    .directions = 1,
    .collective = true,
    .arrived = arrived,
};
