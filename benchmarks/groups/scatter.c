/* Rank 0 sends each rank a message of its own. */
#include "groups.h"

static void iterate(const hm_point *p, long count) {
    for (long i = 0; i < count; i++)
        MPI_Scatter(p->send, p->size_bytes, MPI_BYTE, p->receive, p->size_bytes, MPI_BYTE, 0,
                    p->comm);
}

static void start(const hm_point *p, MPI_Request *request) {
    MPI_Iscatter(p->send, p->size_bytes, MPI_BYTE, p->receive, p->size_bytes, MPI_BYTE, 0, p->comm,
                 request);
}

static bool arrived(const hm_point *p) {
    return hm_holds(p->receive, (size_t)p->size_bytes, 0, (size_t)p->rank * (size_t)p->size_bytes);
}

const hm_loop scatter = {
    .name = "scatter",
    .iterate = iterate,
    .start = start,
    .legs = 1,
    .directions = 1,
    .collective = true,
    .message_for_each_rank = true,
    .may_use_gpus = true,
    .arrived = arrived,
};
