/* Standard error: messages, notices, and a line of progress that is redrawn in place. */
#include "cli/cli.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Work that ends sooner than this shows no progress. */
static const double FIRST_DRAW_SECONDS = 0.5;
static const double REDRAW_SECONDS = 0.1;

static bool quiet, progress_shown;
static double next_draw;

void tbn_cli_set_message(tbn_cli *cli, const char *format, ...) {
    char text[sizeof cli->message]; /* the arguments may include the current message */
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    memcpy(cli->message, text, strlen(text) + 1);
}

void tbn_cli_set_quiet(bool on) {
    quiet = on;
}

void tbn_cli_notice(const char *format, ...) {
    if (quiet) return;
    char text[TBN_CLI_MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    /* Messages quote users' files, whose control characters must not drive the terminal. */
    for (char *c = text; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n' && *c != '\t') || *c == '\x7f') *c = '?';
    tbn_cli_clear_progress();
    fprintf(stderr, "tallybn: %s\n", text);
}

void tbn_cli_progress(const char *task, uint64_t done, uint64_t total) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (next_draw == 0) next_draw = now + FIRST_DRAW_SECONDS;
    if (now < next_draw) return;
    next_draw = now + REDRAW_SECONDS;
    if (quiet || !isatty(STDERR_FILENO)) return;
    if (total)
        fprintf(stderr, "\r%s: %.0f%%\033[K\r", task, 100.0 * (double)done / (double)total);
    else
        fprintf(stderr, "\r%s: %" PRIu64 "\033[K\r", task, done);
    progress_shown = true;
}

void tbn_cli_clear_progress(void) {
    if (progress_shown) fputs("\033[K", stderr);
    progress_shown = false;
}
