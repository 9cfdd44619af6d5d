/* Direct access to other ranks' memory, for the runtimes of one-sided paradigms. It meets the
 * machine's links but none of MPI's software. `paradigm` names the cost of a call. */
#ifndef HOPMARK_REMOTE_H
#define HOPMARK_REMOTE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

int hopmark_rank(void);
int hopmark_ranks(void);

/* Zeroed memory that other ranks may reach. Ranks allocate in the same order, and so an address in
 * one's memory has a counterpart in each other's. */
void *hopmark_expose(size_t bytes);
void hopmark_withdraw(void *memory);
void *hopmark_counterpart(const void *address, int rank);

/* A put returns at once, and a get when its data is there. */
void hopmark_put(const char *paradigm, void *remote, const void *local, size_t bytes);
void hopmark_get(const char *paradigm, void *local, const void *remote, size_t bytes);
void hopmark_await_puts(void);

/* Until another rank's put has raised a counter of this rank's so far. */
void hopmark_await(const long *counter, long least);

/* Of all ranks, and after their puts. */
void hopmark_barrier(const char *paradigm);
double hopmark_sum(const char *paradigm, double value);

__attribute__((noreturn)) void hopmark_unsupported(const char *paradigm, const char *what);

#ifdef __cplusplus
}
#endif

#endif
