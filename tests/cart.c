/* An MPI program that knows nothing of Hopmark. It prints each rank's node and its place in a grid
 * that MPI may reorder, and in one that it may not. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, ranks, periodic = 1, in_grid[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int reorder = 0; reorder < 2; reorder++) {
        MPI_Comm grid;
        MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, reorder, &grid);
        MPI_Comm_rank(grid, &in_grid[reorder]);
    }
    printf("rank %d kept %d reordered %d on %s\n", rank, in_grid[0], in_grid[1],
           getenv("SLURMD_NODENAME"));
    return MPI_Finalize();
}
