/* Preloaded into the simulator. SMPI reads the thread's CPU time before and after each MPI call,
 * even when told to simulate no computation. Those system calls take about a tenth of its time. */

void xbt_os_threadtimer_start(void *timer) {
    (void)timer;
}

void xbt_os_threadtimer_stop(void *timer) {
    (void)timer;
}
