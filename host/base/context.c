#include "base/context.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/utf8.h"

enum { MESSAGE_SIZE = 4096 };

struct tbn_context {
    tbn_callbacks callbacks;
    tbn_membership membership;
    tbn_claims claims;
    double deadline;
    double spacing, next_progress, next_poll;
    bool uncancellable;
    bool hides_progress;
    tbn_phase phase;
    double phase_start;
    double seconds[TBN_PHASE_COMPUTE + 1];
    char message[MESSAGE_SIZE];
};

const char *tbn_version(void) {
    return TBN_VERSION;
}

tbn_context *tbn_context_create(const tbn_callbacks *callbacks) {
    tbn_context *context = calloc(1, sizeof *context);
    if (!context) return NULL;
    if (callbacks) context->callbacks = *callbacks;
    context->deadline = INFINITY;
    return context;
}

void tbn_context_space_callbacks(tbn_context *context, double seconds) {
    context->spacing = seconds;
    context->next_progress = context->next_poll = tbn_now() + seconds;
}

/* Whether a callback may run, and if so sets its `next` time. */
static bool is_due(const tbn_context *context, double *next) {
    if (context->spacing <= 0) return true;
    const double now = tbn_now();
    if (now < *next) return false;
    *next = now + context->spacing;
    return true;
}

void tbn_context_destroy(tbn_context *context) {
    if (context) free(context->claims.items);
    free(context);
}

const char *tbn_context_message(const tbn_context *context) {
    return context->message;
}

tbn_seconds tbn_context_seconds(const tbn_context *context) {
    return (tbn_seconds){.load = context->seconds[TBN_PHASE_LOAD],
                         .setup = context->seconds[TBN_PHASE_SETUP],
                         .compute = context->seconds[TBN_PHASE_COMPUTE]};
}

/* Text that is too long ends in an ellipsis. What it quotes may have been cut within a character,
 * or never have been UTF-8, so such bytes become question marks. */
__attribute__((format(printf, 2, 0))) static void format_text(char text[MESSAGE_SIZE],
                                                              const char *format, va_list values) {
    if (vsnprintf(text, MESSAGE_SIZE, format, values) >= MESSAGE_SIZE) {
        size_t end = MESSAGE_SIZE - sizeof "...";
        while (end > 0 && (text[end] & 0xc0) == 0x80) end--;
        memcpy(text + end, "...", sizeof "...");
    }
    const size_t length = strlen(text);
    for (size_t at = 0; (at += tbn_utf8_prefix(text + at, length - at)) < length;) text[at] = '?';
}

void tbn_set_message(tbn_context *context, const char *format, ...) {
    char text[MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    format_text(text, format, values);
    va_end(values);
    memcpy(context->message, text, strlen(text) + 1);
}

void tbn_notice(tbn_context *context, const char *format, ...) {
    if (!context->callbacks.notice) return;
    char text[MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    format_text(text, format, values);
    va_end(values);
    context->callbacks.notice(context->callbacks.data, text);
}

void tbn_progress(tbn_context *context, const char *task, uint64_t done, uint64_t total) {
    if (context->callbacks.progress && !context->hides_progress &&
        is_due(context, &context->next_progress))
        context->callbacks.progress(context->callbacks.data, task, done, total);
}

bool tbn_allow_progress(tbn_context *context, bool allowed) {
    const bool before = !context->hides_progress;
    context->hides_progress = !allowed;
    return before;
}

void tbn_set_deadline(tbn_context *context, double deadline) {
    context->deadline = deadline;
}

bool tbn_allow_cancelling(tbn_context *context, bool allowed) {
    const bool before = !context->uncancellable;
    context->uncancellable = !allowed;
    return before;
}

tbn_status tbn_poll(tbn_context *context) {
    if (context->uncancellable) return TBN_OK;
    if (context->callbacks.cancelled && is_due(context, &context->next_poll) &&
        context->callbacks.cancelled(context->callbacks.data)) {
        context->next_poll = 0; /* so that no later poll lets work go on */
        return TBN_FAIL(context, TBN_CANCELLED, "interrupted");
    }
    if (context->deadline < INFINITY && tbn_now() >= context->deadline)
        return TBN_FAIL(context, TBN_CANCELLED, "out of time");
    return TBN_OK;
}

tbn_status tbn_check_options_size(tbn_context *context, size_t size, size_t expected,
                                  const char *init) {
    if (size == expected) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "options must start from %s of this version",
                    init);
}

tbn_phase tbn_enter_phase(tbn_context *context, tbn_phase phase) {
    const tbn_phase before = context->phase;
    if (phase == before) return before;
    const double now = tbn_now();
    context->seconds[before] += now - context->phase_start;
    context->phase = phase;
    context->phase_start = now;
    return before;
}

tbn_membership *tbn_context_membership(tbn_context *context) {
    return &context->membership;
}

tbn_claims *tbn_context_claims(tbn_context *context) {
    return &context->claims;
}

double tbn_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}
