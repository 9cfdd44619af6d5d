/* What a simulated rank can ask of its machine. Loops take no simulated time by themselves. */
#ifndef HOPMARK_MACHINE_H
#define HOPMARK_MACHINE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Works for so long, and for longer if the OS interrupts. */
void hopmark_spend(double seconds);

/* Copies doubles that lie `stride` apart at one end, and side by side at the other. */
void hopmark_copy(double count, double stride);

/* Lets all ranks go on at the same instant, when the last has come. */
void hopmark_align(void);

#ifdef __cplusplus
}
#endif

#endif
