/* hopmark-groups: any of these loops, on one group of ranks or on many at once. */
#include "groups.h"

int main(int argc, char **argv) {
    const hm_loop *const loops[] = {&alltoall,   &allgather, &allreduce, &halo,
                                    &congestion, &quanta,    NULL};
    return hm_main(argc, argv, loops);
}
