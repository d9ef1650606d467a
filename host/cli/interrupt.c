/* Ctrl-C. OpenCL drivers replace signal handlers when they compile, so we use none: SIGINT is
 * blocked in every thread, and one thread waits for it. */
#include "cli/cli.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static sigset_t interrupt_set;
static atomic_bool deferred, pending, happened;

static void wait_for_interrupt(void) {
    while (sigwaitinfo(&interrupt_set, NULL) != SIGINT) continue;
}

static void *watch(void *unused) {
    (void)unused;
    wait_for_interrupt();
    if (deferred) {
        happened = true;
        pending = true;
        /* timeout(1) and some shells send one interrupt twice. */
        nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
        sigtimedwait(&interrupt_set, NULL, &(struct timespec){0});
        wait_for_interrupt();
    }
    _exit(TBN_EXIT_INTERRUPTED);
}

void tbn_interrupt_watch(void) {
    struct sigaction inherited;
    sigaction(SIGINT, NULL, &inherited);
    if (inherited.sa_handler == SIG_IGN) return; /* a shell's background job */

    sigemptyset(&interrupt_set);
    sigaddset(&interrupt_set, SIGINT);
    pthread_sigmask(SIG_BLOCK, &interrupt_set, NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, watch, NULL) == 0)
        pthread_detach(thread);
    else
        pthread_sigmask(SIG_UNBLOCK, &interrupt_set, NULL);
}

void tbn_interrupt_defer(void) {
    deferred = true;
}

bool tbn_interrupt_pending(void) {
    return pending;
}

void tbn_interrupt_resume(void) {
    pending = false;
}

bool tbn_interrupt_happened(void) {
    return happened;
}
