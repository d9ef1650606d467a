/* SVG, from Graphviz's dot. Its streams are files in memory, so that no pipe can fill up. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/formats.h"
#include "io/memory_picture.h"

enum { STREAM_COUNT = 3 };

static tbn_status open_streams(tbn_context *context, FILE *streams[STREAM_COUNT]) {
    for (int i = 0; i < STREAM_COUNT; i++) {
        const int file = memfd_create("dot", MFD_CLOEXEC);
        streams[i] = file < 0 ? NULL : fdopen(file, "w+");
        if (streams[i]) continue;
        if (file >= 0) close(file);
        return TBN_FAIL(context, TBN_ERROR_IO, "cannot make a file for Graphviz: %s",
                        strerror(errno));
    }
    return TBN_OK;
}

static void close_streams(FILE *streams[STREAM_COUNT]) {
    for (int i = 0; i < STREAM_COUNT; i++)
        if (streams[i]) fclose(streams[i]);
}

static tbn_status start_dot(tbn_context *context, char *flag, FILE *streams[STREAM_COUNT],
                            pid_t *child) {
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0) return TBN_NO_MEMORY(context);
    int error = 0;
    for (int i = 0; i < STREAM_COUNT && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, fileno(streams[i]), i);
    char *arguments[] = {"dot", flag, NULL};
    if (!error) error = posix_spawnp(child, "dot", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (!error) return TBN_OK;
    return TBN_FAIL(
        context, TBN_ERROR_IO,
        "SVG and HTML are laid out by Graphviz, and its program dot cannot be run (%s). "
        "Install the package graphviz, or write a .json or .dot file",
        strerror(error));
}

static tbn_status run_dot(tbn_context *context, char *flag, FILE *streams[STREAM_COUNT]) {
    pid_t child;
    TBN_TRY(start_dot(context, flag, streams, &child));
    int outcome = 0; /* stays so in a program that ignores SIGCHLD */
    while (waitpid(child, &outcome, WNOHANG) == 0) {
        if (tbn_poll(context) != TBN_OK) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return TBN_CANCELLED;
        }
        tbn_progress(context, "drawing", 0, 0);
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    if (outcome == 0) return TBN_OK;
    char line[256] = "";
    rewind(streams[STDERR_FILENO]);
    /* Warnings, as about fonts, may come before the error. */
    while (strncmp(line, "Error", 5) != 0 && fgets(line, sizeof line, streams[STDERR_FILENO]))
        line[strcspn(line, "\n")] = '\0';
    return TBN_FAIL(context, TBN_ERROR_IO, "Graphviz's dot failed: %s",
                    *line ? line : "it gave no reason");
}

tbn_status tbn_graphviz_check(tbn_context *context) {
    FILE *streams[STREAM_COUNT] = {0};
    tbn_status status = open_streams(context, streams);
    if (status == TBN_OK) status = run_dot(context, "-V", streams);
    close_streams(streams);
    return status;
}

/* Graphviz gives sizes in points, which are 4/3 of a pixel. */
static size_t pixels_after(const char *picture, const char *attribute) {
    const char *found = strstr(picture, attribute);
    return found ? tbn_divide_up(4 * strtoul(found + strlen(attribute), NULL, 10), 3) : 0;
}

/* Writes a graph's picture, and under it a line of plots for each memory. */
static void write_with_plots(const tbn_model *model, const char *picture, FILE *stream) {
    enum { CAPTION = 32 };
    const uint32_t count = model->graph->node_count;
    size_t top = pixels_after(picture, "height=\"") + CAPTION, height = top;
    for (uint32_t node = 0; node < count; node++)
        height += tbn_model_memory(model, node) ? TBN_PLOT_HEIGHT : 0;
    tbn_picture_start(TBN_MAX(pixels_after(picture, "width=\""), (size_t)2 * TBN_PLOT_WIDTH),
                      height, stream);
    fprintf(
        stream,
        "%s<text x=\"14\" y=\"%zu\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#5c6b7a\">"
        "A green variable follows a long memory. Dotted arrows come from the variables whose "
        "past it reads.</text>\n",
        picture, top - CAPTION / 2);
    for (uint32_t node = 0; node < count; node++) {
        if (!tbn_model_memory(model, node)) continue;
        tbn_memory_draw(tbn_model_memory(model, node), top, stream);
        top += TBN_PLOT_HEIGHT;
    }
    fputs("</svg>\n", stream);
}

/* Copies from the <svg> element on, which serves as a file and within a page alike. */
static tbn_status copy_picture(tbn_context *context, const tbn_model *model, bool plots,
                               FILE *source, FILE *stream) {
    char *text = NULL;
    size_t capacity = 0;
    rewind(source);
    errno = 0;
    const char *picture =
        getdelim(&text, &capacity, '\0', source) > 0 ? strstr(text, "<svg") : NULL;
    const bool found = picture != NULL;
    if (found && plots) write_with_plots(model, picture, stream);
    if (found && !plots) fputs(picture, stream);
    free(text);
    if (!found && errno == ENOMEM) return TBN_NO_MEMORY(context);
    return found ? TBN_OK : TBN_FAIL(context, TBN_ERROR_IO, "Graphviz's dot drew nothing");
}

static tbn_status draw(tbn_context *context, const tbn_model *model, bool plots, FILE *stream) {
    FILE *streams[STREAM_COUNT] = {0};
    tbn_status status;
    TBN_TRY_GOTO(open_streams(context, streams));
    TBN_TRY_GOTO(tbn_dot_write(context, model, streams[STDIN_FILENO]));
    TBN_TRY_GOTO(fseek(streams[STDIN_FILENO], 0, SEEK_SET) == 0 ? TBN_OK : TBN_NO_MEMORY(context));
    TBN_TRY_GOTO(run_dot(context, "-Tsvg", streams));
    status = copy_picture(context, model, plots, streams[STDOUT_FILENO], stream);
done:
    close_streams(streams);
    return status;
}

tbn_status tbn_svg_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    return draw(context, model, model->recalls != NULL, stream);
}

tbn_status tbn_svg_write_graph(tbn_context *context, const tbn_model *model, FILE *stream) {
    return draw(context, model, false, stream);
}
