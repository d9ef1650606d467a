/* An entry is a file that holds its data and then a checksum of them, seeded with its key. */
#include "device/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { LARGEST_ENTRY = 256 << 20 };

static bool entry_path(char path[PATH_MAX], uint64_t key, const char *extension,
                       const char *suffix) {
    static const char *const places[][2] = {
        {"TALLYBN_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/tallybn"}, {"HOME", "/.cache/tallybn"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *root = getenv(places[i][0]);
        if (root && *root)
            return snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 ".%s%s", root, places[i][1], key,
                            extension, suffix) < PATH_MAX;
    }
    return false;
}

void *tbn_store_load(uint64_t key, const char *extension, size_t *size, bool *damaged) {
    char path[PATH_MAX];
    /* A pipe in an entry's place must not make us wait. */
    const int file =
        entry_path(path, key, extension, "") ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0) return NULL;
    void *data = NULL;
    XXH64_hash_t checksum;
    struct stat about;
    /* Programs are code, so only our own user's and root's are trusted. */
    const bool trusted = fstat(file, &about) == 0 && S_ISREG(about.st_mode) &&
                         (about.st_uid == geteuid() || about.st_uid == 0);
    if (trusted && about.st_size > (off_t)sizeof checksum && about.st_size < LARGEST_ENTRY) {
        *size = (size_t)about.st_size - sizeof checksum;
        data = malloc(*size);
    }
    if (data && !(read(file, data, *size) == (ssize_t)*size &&
                  read(file, &checksum, sizeof checksum) == sizeof checksum &&
                  checksum == XXH3_64bits_withSeed(data, *size, key))) {
        free(data);
        data = NULL;
    }
    if (damaged) *damaged = trusted && !data;
    close(file);
    return data;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

void tbn_store_save(uint64_t key, const char *extension, const void *data, size_t size) {
    char path[PATH_MAX], draft[PATH_MAX];
    if (!entry_path(path, key, extension, "") || !entry_path(draft, key, extension, ".XXXXXX"))
        return;
    make_folders(path);
    const int file = mkstemp(draft);
    if (file < 0) return;
    const XXH64_hash_t checksum = XXH3_64bits_withSeed(data, size, key);
    const bool written = write(file, data, size) == (ssize_t)size &&
                         write(file, &checksum, sizeof checksum) == sizeof checksum;
    if (close(file) != 0 || !written || rename(draft, path) != 0) unlink(draft);
}

void tbn_store_provide_for_pocl(void) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME"),
               *temporary = getenv("TMPDIR");
    if (getenv("POCL_CACHE_DIR")) return;
    char path[PATH_MAX] = "";
    if (cache && *cache)
        snprintf(path, sizeof path, "%s/pocl/kcache/", cache);
    else if (home)
        snprintf(path, sizeof path, "%s/.cache/pocl/kcache/", home);
    if (*path) make_folders(path);
    if (access(path, W_OK | X_OK) == 0) return;
    snprintf(path, sizeof path, "%s/tallybn-%u", temporary && *temporary ? temporary : "/tmp",
             geteuid());
    mkdir(path, S_IRWXU);
    struct stat about;
    if (lstat(path, &about) == 0 && about.st_uid == geteuid() &&
        (about.st_mode & ~(mode_t)S_ISGID) == (S_IFDIR | S_IRWXU))
        setenv("POCL_CACHE_DIR", path, false);
}
