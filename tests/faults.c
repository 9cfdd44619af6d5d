/* Preloaded into real MPI ranks to make them misbehave. The file $FAULT_FILE holds a fault and the
 * message size that it strikes: "hang 64", "crash 64", "corrupt 64", "delay 64"; or "coarse 0".
 * "short 25" drops the last of 25 doubles. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double TICK_S = 1e-4, DELAY_S = 2e-4;
static char fault[16];
static int size_bytes;

int MPI_Init(int *argc, char ***argv) {
    FILE *file = fopen(getenv("FAULT_FILE"), "r");
    if (file && fscanf(file, "%15s %d", fault, &size_bytes) != 2)
        fault[0] = 0;
    return PMPI_Init(argc, argv);
}

static int strikes(const char *name, int count, MPI_Datatype type) {
    return type == MPI_BYTE && count == size_bytes && !strcmp(fault, name);
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
    while (strikes("hang", count, type))
        pause();
    if (strikes("crash", count, type))
        abort();
    if (strikes("delay", count, type))
        for (double until = PMPI_Wtime() + DELAY_S; PMPI_Wtime() < until;)
            continue;
    return PMPI_Send(data, count - strikes("corrupt", count, type), type, to, tag, comm);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request) {
    count -= type == MPI_DOUBLE && count == size_bytes && !strcmp(fault, "short");
    return PMPI_Isend(data, count - strikes("corrupt", count, type), type, to, tag, comm, request);
}

double MPI_Wtime(void) {
    return strcmp(fault, "coarse") ? PMPI_Wtime() : floor(PMPI_Wtime() / TICK_S) * TICK_S;
}

double MPI_Wtick(void) {
    return strcmp(fault, "coarse") ? PMPI_Wtick() : TICK_S;
}
