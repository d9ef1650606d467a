/* How the library reports failures, notices, progress and time. */
#ifndef TBN_BASE_CONTEXT_H
#define TBN_BASE_CONTEXT_H

#include <tallybn/team.h>

#define TBN_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns from the caller if `call` fails. For functions that have nothing to clean up. */
#define TBN_TRY(call)                                                                              \
    do {                                                                                           \
        const tbn_status try_status = (call);                                                      \
        if (try_status != TBN_OK) return try_status;                                               \
    } while (0)

/* Stores the result of `call` in the caller's `status`, and jumps to its `done` on failure. */
#define TBN_TRY_GOTO(call)                                                                         \
    do {                                                                                           \
        status = (call);                                                                           \
        if (status != TBN_OK) goto done;                                                           \
    } while (0)

/* Sets the context's message and yields `status`. Macros, so that analysers see the status. */
#define TBN_FAIL(context, status, ...) (tbn_set_message(context, __VA_ARGS__), (tbn_status)(status))
#define TBN_NO_MEMORY(context) TBN_FAIL(context, TBN_ERROR_MEMORY, "out of memory")

/* The arguments may include the current message, to put more words around it. */
void tbn_set_message(tbn_context *context, const char *format, ...) TBN_PRINTF(2);
void tbn_notice(tbn_context *context, const char *format, ...) TBN_PRINTF(2);
void tbn_progress(tbn_context *context, const char *task, uint64_t done, uint64_t total);

/* While this is off, tbn_progress says nothing. For the parts of a task that reports its own.
 * Returns the setting before. */
bool tbn_allow_progress(tbn_context *context, bool allowed);

/* A time of tbn_now from which tbn_poll cancels all work, or INFINITY. */
void tbn_set_deadline(tbn_context *context, double deadline);

/* TBN_CANCELLED if the user has asked to stop, or the deadline has passed. */
TBN_MUST_CHECK tbn_status tbn_poll(tbn_context *context);

/* While this is off, tbn_poll does not ask the user. For short work that saves a result.
 * Returns the setting before. */
bool tbn_allow_cancelling(tbn_context *context, bool allowed);

/* Refuses an option struct whose `size` field was not set by the function named `init`. */
TBN_MUST_CHECK tbn_status tbn_check_options_size(tbn_context *context, size_t size, size_t expected,
                                                 const char *init);

typedef enum tbn_phase {
    TBN_PHASE_IDLE,
    TBN_PHASE_LOAD,
    TBN_PHASE_SETUP,
    TBN_PHASE_COMPUTE
} tbn_phase;

/* Charges time to `phase` from now on. Returns the phase before, for the caller to enter again. */
tbn_phase tbn_enter_phase(tbn_context *context, tbn_phase phase);

/* For base/share.h. */
typedef struct tbn_membership {
    tbn_team team; /* all zeros for none */
    bool sharing;  /* a shared task is running */
} tbn_membership;
tbn_membership *tbn_context_membership(tbn_context *context);

/* For io/claims.h. The context frees `items`. */
typedef struct tbn_claims {
    bool kept;
    struct tbn_claim *items;
    size_t count, capacity;
} tbn_claims;
tbn_claims *tbn_context_claims(tbn_context *context);

/* Seconds on a monotonic clock. */
double tbn_now(void);

#endif
