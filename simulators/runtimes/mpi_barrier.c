/* The linker sends calls of MPI_Barrier here, so that MPI uses a machine's barrier hardware. */
#include "machine.h"
#include "remote.h"

#include <mpi.h>

int __wrap_MPI_Barrier(MPI_Comm comm) {
    int ranks;
    MPI_Comm_size(comm, &ranks);
    bool done = ranks == hopmark_ranks() && hopmark_hardware_barrier();
    return done ? MPI_SUCCESS : PMPI_Barrier(comm);
}
