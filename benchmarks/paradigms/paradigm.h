/* What the kernels need of a paradigm. Each paradigm supplies this in its own language, and the
 * kernels are linked with each in turn. Ranks are those of MPI_COMM_WORLD, which the harness uses
 * beside it. Places and lengths count doubles of the window. */
#ifndef HOPMARK_PARADIGM_H
#define HOPMARK_PARADIGM_H

#include <stddef.h>

/* For each paradigm's main(), once its runtime is up. */
int pg_main(int argc, char **argv, int rank);

/* All ranks open a window together, and close it before the next. */
double *pg_open(size_t length);
void pg_close(void);

void pg_put(int rank, size_t there, size_t here, size_t length);
void pg_get(int rank, size_t there, size_t here, size_t length);

/* Returns when this rank's puts to that one, and gets from it, are done. */
void pg_complete(int rank);

/* Returns when all that these ranks have put here has arrived. They make the same call, and so do
 * all other ranks, each with its own list. */
void pg_meet(const int *ranks, int count);

void pg_barrier(void);
double pg_sum(double value);

/* The target's part, which only message passing has. Otherwise passive.c supplies these. */
void pg_expect_put(int rank, size_t here, size_t length);
void pg_serve_get(int rank, size_t here, size_t length);
void pg_serve_complete(int rank);
void pg_meet_all(void);

#endif
