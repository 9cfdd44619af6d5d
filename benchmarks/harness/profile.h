/* Where a mini-app's time goes: by phase, and within a phase by what the rank is doing. */
#ifndef HOPMARK_PROFILE_H
#define HOPMARK_PROFILE_H

#include "backend.h"

/* In the order of STATES in src/hopmark/store/profiles.py. */
typedef enum { HM_BUSY, HM_OVERHEAD, HM_IDLE, HM_IO, HM_STATES } hm_state;
enum { HM_MAX_PHASES = 12 };

typedef struct hm_profile hm_profile;

/* Times the point's number of steps, after an untimed one. `phases` ends with NULL. */
hm_profile *hm_profile_steps(const hm_point *point, const char *const *phases,
                             void (*step)(void *app), void *app);

/* Set the phase or the state that time counts towards from now on. A phase starts busy. */
void hm_phase(int phase);
void hm_doing(hm_state state);

/* From here on, time and messages count so many times, for a run that leaves out repetitions. */
void hm_weigh(double times);

/* Counts messages of an all-to-all along dimensions of the process grid. See docs/models.md. */
void hm_tally(const char *along, const char *across, size_t bytes, int messages);

/* Whether a simulation may leave out repetitions. */
bool hm_may_shorten(const hm_point *point);

/* The condition of a loop of `due` like repetitions. A shortened run makes six, and weighs them. */
bool hm_repeats(const hm_point *point, long done, long due);

/* The times of the median step, as the mean over the ranks. Every rank knows them. */
double hm_step_s(const hm_profile *profile);
double hm_spent_s(const hm_profile *profile, int phase, hm_state state);

/* Reports the metrics that all mini-apps share, the messages and any timeline. All ranks call. */
void hm_report_profile(const hm_point *point, const hm_profile *profile, const char *grid);
void hm_free_profile(hm_profile *profile);

#endif
