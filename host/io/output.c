#include <tallybn/output.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "io/claims.h"

enum { MAX_LINKS = 40, MAX_ATTEMPTS = 1000 };

struct tbn_output {
    tbn_context *context;
    FILE *stream;
    char name[PATH_MAX];      /* for messages */
    char target[PATH_MAX];    /* the path, with symbolic links followed */
    char temporary[PATH_MAX]; /* the name of the text so far, if it has one */
    int unnamed;              /* or else its descriptor, or -1 */
    char handle[32];          /* a path to that */
};

static tbn_status cannot_write(const tbn_output *output) {
    return TBN_FAIL(output->context, TBN_ERROR_IO, "cannot write %s: %s", output->name,
                    strerror(errno ? errno : EIO));
}

/* Sets `path` to `name` in the folder of `sibling`. */
static bool name_sibling(char path[PATH_MAX], const char *sibling, const char *name) {
    const char *slash = strrchr(sibling, '/');
    const int folder = slash && name[0] != '/' ? (int)(slash + 1 - sibling) : 0;
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%.*s%s", folder, sibling, name) < PATH_MAX;
}

/* Unlike realpath, also follows a link to a file that does not exist yet. */
static bool follow_links(char path[PATH_MAX]) {
    for (int depth = 0; depth < MAX_LINKS; depth++) {
        char link[PATH_MAX] = {0};
        char next[PATH_MAX];
        if (readlink(path, link, sizeof link - 1) < 0) return true;
        if (!name_sibling(next, path, link)) return false;
        memcpy(path, next, strlen(next) + 1);
    }
    errno = ELOOP;
    return false;
}

/* Gives the unnamed file a name beside the target or, with none, creates a file there. Returns the
 * file's descriptor. mkstemp would hide the file from everyone else, whatever the umask says. */
static int name_temporary(tbn_output *output, mode_t mode) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        char name[64];
        char path[PATH_MAX];
        (void)snprintf(name, sizeof name, ".tallybn-%ld-%d.tmp", (long)getpid(), attempt);
        if (!name_sibling(path, output->target, name)) return -1;
        int file = output->unnamed;
        if (file < 0)
            file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        else if (linkat(AT_FDCWD, output->handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0)
            file = -1;
        if (file >= 0) memcpy(output->temporary, path, strlen(path) + 1);
        if (file >= 0 || errno != EEXIST) return file;
    }
    return -1;
}

/* A file with no name leaves nothing behind when the process is killed. NFS has no such files. */
static int create_unnamed(tbn_output *output, mode_t mode) {
    char folder[PATH_MAX];
    if (!name_sibling(folder, output->target, ".") || access("/proc/self/fd", X_OK) != 0) return -1;
    output->unnamed = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    (void)snprintf(output->handle, sizeof output->handle, "/proc/self/fd/%d", output->unnamed);
    return output->unnamed < 0 ? -1 : fcntl(output->unnamed, F_DUPFD_CLOEXEC, 0);
}

static int create_temporary(tbn_output *output, const struct stat *existing) {
    if (!follow_links(output->target) || (existing && access(output->target, W_OK) != 0)) return -1;
    const mode_t mode = existing ? 0600 : 0666;
    int file = create_unnamed(output, mode);
    if (output->unnamed < 0) file = name_temporary(output, mode);
    /* Under another group, the old group's rights would go to strangers. */
    if (file >= 0 && existing)
        (void)fchmod(file, existing->st_mode &
                               (fchown(file, (uid_t)-1, existing->st_gid) == 0 ? 0777U : 0707U));
    return file;
}

static int open_descriptor(tbn_output *output) {
    struct stat existing;
    if (stat(output->target, &existing) != 0)
        return errno == ENOENT ? create_temporary(output, NULL) : -1;
    /* /dev/stdout may lead to a regular file, which the shell has opened for appending. */
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++) {
        struct stat other;
        if (fstat(standard, &other) == 0 && other.st_dev == existing.st_dev &&
            other.st_ino == existing.st_ino)
            return fcntl(standard, F_DUPFD_CLOEXEC, 0);
    }
    if (S_ISREG(existing.st_mode)) return create_temporary(output, &existing);
    return open(output->target, O_WRONLY | O_CLOEXEC);
}

static ssize_t write_zipped(void *zipped, const char *bytes, size_t size) {
    return (ssize_t)gzfwrite(bytes, 1, size, zipped);
}

static int close_zipped(void *zipped) {
    return gzclose(zipped) == Z_OK ? 0 : EOF;
}

/* Takes `file` over, even on failure. */
static FILE *open_file(int file, bool zip) {
    gzFile zipped = zip ? gzdopen(file, "wb") : NULL;
    const cookie_io_functions_t functions = {.write = write_zipped, .close = close_zipped};
    FILE *stream = zipped ? fopencookie(zipped, "w", functions) : zip ? NULL : fdopen(file, "w");
    if (!stream) (void)(zipped ? gzclose(zipped) : close(file));
    return stream;
}

static bool open_stream(tbn_output *output, const char *path) {
    if (!name_sibling(output->target, "", path)) return false;
    errno = ENOENT;
    const int file = *path ? open_descriptor(output) : -1;
    if (file < 0) return false;
    const char *extension = strrchr(path, '.');
    output->stream = open_file(file, extension && strcasecmp(extension, ".gz") == 0);
    return output->stream != NULL;
}

static bool is_standard(const char *path) {
    return !path || strcmp(path, "-") == 0;
}

static tbn_status claim_existing(tbn_context *context, const char *path) {
    const bool standard = is_standard(path);
    struct stat file;
    if ((standard ? fstat(STDOUT_FILENO, &file) : stat(path, &file)) != 0) return TBN_OK;
    return tbn_claim_file(context, &file, standard ? "standard output" : path, TBN_USE_REPLACE);
}

/* Outputs may share a stream or a device. A path that leads nowhere fails when it is opened. */
tbn_status tbn_output_plan(tbn_context *context, const char *path) {
    tbn_context_claims(context)->kept = true;
    TBN_TRY(claim_existing(context, path));
    if (is_standard(path)) return TBN_OK;
    struct stat place;
    if (stat(path, &place) == 0)
        return S_ISREG(place.st_mode) ? tbn_claim_place(context, &place, "", path) : TBN_OK;
    char target[PATH_MAX], folder[PATH_MAX];
    if (!name_sibling(target, "", path) || !follow_links(target) ||
        !name_sibling(folder, target, ".") || stat(folder, &place) != 0)
        return TBN_OK;
    const char *slash = strrchr(target, '/');
    return tbn_claim_place(context, &place, slash ? slash + 1 : target, path);
}

tbn_status tbn_output_open(tbn_context *context, const char *path, tbn_output **output) {
    *output = NULL;
    if (tbn_context_membership(context)->team.member > 0) path = "/dev/null";
    if (tbn_context_claims(context)->kept) TBN_TRY(claim_existing(context, path));
    TBN_TRY(TBN_ALLOCATE(context, *output, 1));
    tbn_output *made = *output;
    const bool standard = is_standard(path);
    made->context = context;
    made->unnamed = -1;
    (void)snprintf(made->name, sizeof made->name, "%s", standard ? "standard output" : path);
    if (standard) made->stream = stdout;
    if (standard || open_stream(made, path)) return TBN_OK;
    const tbn_status status = cannot_write(made);
    tbn_output_destroy(made);
    *output = NULL;
    return status;
}

FILE *tbn_output_stream(const tbn_output *output) {
    return output->stream;
}

tbn_status tbn_output_check(const tbn_output *output) {
    return output->stream && ferror(output->stream) ? cannot_write(output) : TBN_OK;
}

tbn_status tbn_output_commit(tbn_output *output) {
    if (fflush(output->stream) != 0 || ferror(output->stream)) return cannot_write(output);
    if (output->stream == stdout) return TBN_OK;
    const bool closed = fclose(output->stream) == 0;
    output->stream = NULL;
    if (!closed || (output->unnamed >= 0 && name_temporary(output, 0) < 0))
        return cannot_write(output);
    if (!output->temporary[0]) return TBN_OK;
    struct stat file;
    if (stat(output->target, &file) == 0)
        TBN_TRY(tbn_claim_file(output->context, &file, output->name, TBN_USE_REPLACE));
    if (stat(output->temporary, &file) == 0)
        TBN_TRY(tbn_claim_file(output->context, &file, output->name, TBN_USE_MADE));
    if (rename(output->temporary, output->target) != 0) return cannot_write(output);
    output->temporary[0] = '\0';
    return TBN_OK;
}

void tbn_output_destroy(tbn_output *output) {
    if (!output) return;
    if (output->stream && output->stream != stdout) (void)fclose(output->stream);
    if (output->temporary[0]) unlink(output->temporary);
    if (output->unnamed >= 0) close(output->unnamed);
    free(output);
}
