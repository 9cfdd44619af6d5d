/* MPI, two-sided. A put is a message, and a get is a request and its answer. */
#include "hopmark.h"
#include "paradigm.h"

#include <stdlib.h>

enum { REQUEST, RECEIPT, DATA, DATA_TAGS = 32749 };

static double *window;
static MPI_Request *pending;
static int pending_count, pending_room;
static bool receipt_due;

/* SMPI mismatches two pending messages with one tag, if only one is below the eager limit. */
static int data_tag(size_t length) {
    return DATA + (int)(length % DATA_TAGS);
}

static MPI_Request *next_request(void) {
    if (pending_count == pending_room) {
        pending_room = 2 * pending_room + 64;
        if (!(pending = realloc(pending, (size_t)pending_room * sizeof *pending)))
            hm_die("out of memory for %d requests", pending_room);
    }
    return &pending[pending_count++];
}

double *pg_open(size_t length) {
    return window = hm_allocate(length * sizeof *window);
}

void pg_close(void) {
    free(window);
}

void pg_put(int rank, size_t there, size_t here, size_t length) {
    (void)there;
    MPI_Isend(window + here, (int)length, MPI_DOUBLE, rank, data_tag(length), MPI_COMM_WORLD,
              next_request());
    receipt_due = true;
}

void pg_expect_put(int rank, size_t here, size_t length) {
    MPI_Irecv(window + here, (int)length, MPI_DOUBLE, rank, data_tag(length), MPI_COMM_WORLD,
              next_request());
    receipt_due = true;
}

void pg_get(int rank, size_t there, size_t here, size_t length) {
    (void)there;
    MPI_Irecv(window + here, (int)length, MPI_DOUBLE, rank, data_tag(length), MPI_COMM_WORLD,
              next_request());
    MPI_Send(NULL, 0, MPI_BYTE, rank, REQUEST, MPI_COMM_WORLD);
}

void pg_serve_get(int rank, size_t here, size_t length) {
    MPI_Recv(NULL, 0, MPI_BYTE, rank, REQUEST, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(window + here, (int)length, MPI_DOUBLE, rank, data_tag(length), MPI_COMM_WORLD,
              next_request());
}

void pg_meet_all(void) {
    MPI_Waitall(pending_count, pending, MPI_STATUSES_IGNORE);
    pending_count = 0;
    receipt_due = false;
}

void pg_meet(const int *ranks, int count) {
    (void)ranks, (void)count;
    pg_meet_all();
}

void pg_complete(int rank) {
    if (receipt_due)
        MPI_Irecv(NULL, 0, MPI_BYTE, rank, RECEIPT, MPI_COMM_WORLD, next_request());
    pg_meet_all();
}

void pg_serve_complete(int rank) {
    bool due = receipt_due;
    pg_meet_all();
    if (due)
        MPI_Send(NULL, 0, MPI_BYTE, rank, RECEIPT, MPI_COMM_WORLD);
}

void pg_barrier(void) {
    MPI_Barrier(MPI_COMM_WORLD);
}

double pg_sum(double value) {
    double sum;
    MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv) {
    return pg_main(argc, argv, -1);
}
