#include "kernels.h"

#include <stdlib.h>

static int own_rank;

void kernel_open(hm_point *p, size_t length) {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (own_rank >= 0 && own_rank != rank)
        hm_die("MPI and the paradigm number the ranks differently; they must share a launcher");
    kernel_state *k = p->state = hm_allocate(sizeof *k);
    k->length = (size_t)p->size_bytes / sizeof(double);
    k->members = hm_allocate((size_t)p->ranks * sizeof rank);
    MPI_Group group, world;
    MPI_Comm_group(p->comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int r = 0; r < p->ranks; r++)
        MPI_Group_translate_ranks(group, 1, &r, world, &k->members[r]);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    k->window = pg_open(length + 1); /* never empty */
    for (size_t i = 0; i < length; i++)
        k->window[i] = first_value(p->rank, i);
    pg_barrier();
}

void kernel_close(hm_point *p) {
    kernel_state *k = p->state;
    pg_barrier();
    pg_close();
    free(k->members);
    free(k);
}

bool kernel_holds(const hm_point *p, size_t here, int rank, size_t there, size_t length) {
    const kernel_state *k = p->state;
    for (size_t i = 0; i < length; i++)
        if (k->window[here + i] != first_value(rank, there + i))
            return false;
    return true;
}

/* A rank of -1 is MPI's own. */
int pg_main(int argc, char **argv, int rank) {
    const hm_loop *const loops[] = {&transfer, &wallcraft, &global_sum, &barrier,
                                    &stream,   &pop,       NULL};
    own_rank = rank;
    return hm_main(argc, argv, loops);
}
