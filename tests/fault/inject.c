/* Preloaded into the program, this makes its allocations and OpenCL calls fail. A site is one such
 * call with the program's whole stack above it. The environment says what to do:
 *
 *   FAULT_REPORT   a file that gets, at exit, a line for each site:
 *                  its key, name, calls, blocks still allocated, and stack
 *   FAULT_AT       "KEY N CODE": call number N at that site fails, with that OpenCL error;
 *                  with the code 1, a launch does nothing and reports success
 *   FAULT_MEMORY   the bytes that the device has room for
 *   FAULT_GARBLE   if set, what is read back from the device is wrong
 *
 * What the driver allocates for itself is left alone. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#pragma GCC visibility push(default)

enum { MOST_FRAMES = 48, SITES = 1 << 15, BLOCKS = 1 << 20, LOST = 1 };

typedef struct site {
    uint64_t key;
    const char *name;
    long calls, live;
    int depth;
    uint32_t frames[MOST_FRAMES];
} site;

/* Memory, or an OpenCL object. A slot keeps its address after the release. */
typedef struct block {
    const void *address;
    site *origin;
    long references;
    size_t device_bytes;
} block;

static site sites[SITES];
static block blocks[BLOCKS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local __attribute__((tls_model("initial-exec"))) bool inside;

static struct {
    bool started, garble;
    const char *report;
    uint64_t key;
    long call;
    cl_int code;
    size_t room;
    struct dl_find_object program, libc, loader;
} plan;

static bool holds(const struct dl_find_object *object, const void *address) {
    return (uintptr_t)address >= (uintptr_t)object->dlfo_map_start &&
           (uintptr_t)address < (uintptr_t)object->dlfo_map_end;
}

__attribute__((constructor)) static void start(void) {
    char *at = getenv("FAULT_AT");
    const char *room = getenv("FAULT_MEMORY");
    if (at) {
        plan.key = strtoull(at, &at, 16);
        plan.call = strtol(at, &at, 10);
        plan.code = (cl_int)strtol(at, &at, 10);
    }
    plan.room = room ? strtoull(room, NULL, 10) : SIZE_MAX;
    plan.garble = getenv("FAULT_GARBLE");
    plan.report = getenv("FAULT_REPORT");
    _dl_find_object((void *)getauxval(AT_ENTRY), &plan.program);
    _dl_find_object((void *)getauxval(AT_BASE), &plan.loader);
    _dl_find_object(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &plan.libc);
    unsetenv("LD_PRELOAD"); /* not for Graphviz */
    plan.started = true;
}

__attribute__((destructor)) static void report(void) {
    inside = true;
    FILE *file = plan.report ? fopen(plan.report, "w") : NULL;
    if (!file) return;
    for (const site *s = sites; s < sites + SITES; s++) {
        if (!s->key) continue;
        fprintf(file, "%" PRIx64 " %s %ld %ld", s->key, s->name, s->calls, s->live);
        for (int i = 0; i < s->depth; i++) fprintf(file, " %" PRIx32, s->frames[i]);
        fputc('\n', file);
    }
    fclose(file);
}

/* Counts a call, and says whether it is to fail. Its site is NULL unless the program made it. */
static bool arrive(const char *name, site **found) {
    *found = NULL;
    if (inside || !plan.started) return false;
    void *frames[MOST_FRAMES];
    site here = {.key = strlen(name), .name = name};
    inside = true;
    const int depth = backtrace(frames, MOST_FRAMES);
    inside = false;
    for (int i = 0; i < depth; i++) {
        if (!holds(&plan.program, frames[i])) continue;
        here.frames[here.depth] =
            (uint32_t)((uintptr_t)frames[i] - (uintptr_t)plan.program.dlfo_map_start);
        here.key = (here.key + here.frames[here.depth++]) * 0x9e3779b97f4a7c15u;
        here.key ^= here.key >> 29;
    }
    if (here.depth <= 1) return false; /* with _start alone, it is a library at exit */
    pthread_mutex_lock(&lock);
    size_t i = here.key % SITES;
    while (sites[i].key && sites[i].key != here.key) i = (i + 1) % SITES;
    if (!sites[i].key) sites[i] = here;
    const bool fails = ++sites[i].calls == plan.call && here.key == plan.key;
    pthread_mutex_unlock(&lock);
    *found = &sites[i];
    return fails;
}

/* Adds a reference to a block, or takes one away. With an `origin` the block is new. */
static void track(const void *address, site *origin, long change, size_t device_bytes) {
    if (!address || !plan.started) return;
    pthread_mutex_lock(&lock);
    size_t i = (uintptr_t)address / 16 % BLOCKS;
    while (blocks[i].address && blocks[i].address != address) i = (i + 1) % BLOCKS;
    block *b = &blocks[i];
    if (origin) *b = (block){address, origin, 0, device_bytes};
    if (origin) plan.room -= device_bytes;
    if (origin || b->references > 0) {
        b->references += change;
        b->origin->live += change;
        if (b->references == 0) plan.room += b->device_bytes;
    }
    pthread_mutex_unlock(&lock);
}

/* The function that this file's own stands in front of. */
#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic real;                                                                 \
        if (!real) real = dlsym(RTLD_NEXT, #name);                                                 \
        (__typeof__(&(name)))real;                                                                 \
    })

/* ---- Memory ---- */

/* The C library keeps some blocks for good, so its own are not tracked. */
static bool is_tracked(const void *caller) {
    return !holds(&plan.libc, caller) && !holds(&plan.loader, caller);
}

#define ALLOCATOR(type, name, parameters, arguments, old)                                          \
    type name parameters {                                                                         \
        site *origin;                                                                              \
        if (arrive(#name, &origin)) return errno = ENOMEM, NULL;                                   \
        const bool was_inside = inside;                                                            \
        track(old, NULL, -1, 0);                                                                   \
        inside = true;                                                                             \
        type memory = REAL(name) arguments;                                                        \
        inside = was_inside;                                                                       \
        if (origin && is_tracked(__builtin_return_address(0))) track(memory, origin, 1, 0);        \
        return memory;                                                                             \
    }

ALLOCATOR(void *, malloc, (size_t size), (size), NULL)
ALLOCATOR(void *, calloc, (size_t count, size_t size), (count, size), NULL)
ALLOCATOR(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
ALLOCATOR(void *, realloc, (void *old, size_t size), (old, size), old)
ALLOCATOR(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), old)
ALLOCATOR(char *, strdup, (const char *text), (text), NULL)
ALLOCATOR(char *, strndup, (const char *text, size_t size), (text, size), NULL)

/* As a sanitizer starts, dlsym frees its messages. Looking the real one up then frees them again.
 */
void free(void *memory) {
    static void (*release)(void *);
    static bool asked;
    if (!asked) {
        asked = true;
        release = REAL(free);
    }
    track(memory, NULL, -1, 0);
    if (release) release(memory);
}

typedef struct driver_thread {
    void *(*run)(void *);
    void *data;
} driver_thread;

static void *run_inside(void *data) {
    const driver_thread thread = *(driver_thread *)data;
    inside = true;
    free(data);
    return thread.run(thread.data);
}

/* The driver's own threads compile kernels, which looking at every stack would make very slow. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *data) {
    site *origin;
    if (arrive("pthread_create", &origin)) return EAGAIN;
    driver_thread *own = inside ? malloc(sizeof *own) : NULL;
    if (own) *own = (driver_thread){run, data};
    return REAL(pthread_create)(thread, attributes, own ? run_inside : run, own ? own : data);
}

/* ---- OpenCL ---- */

/* Every argument of these calls is passed as a machine word, and surplus ones are harmless. So one
 * signature forwards them all, under each call's name in the symbol table. */
#define WORDS                                                                                      \
    void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j

/* `failure` returns the error, `before` may change the arguments, and `after` sees `result`. */
#define FORWARD(type, name, failure, before, after)                                                \
    type forward_##name(WORDS) __asm__(#name);                                                     \
    type forward_##name(WORDS) {                                                                   \
        site *origin;                                                                              \
        cl_int code = arrive(#name, &origin) ? plan.code : CL_SUCCESS;                             \
        before;                                                                                    \
        if (code != CL_SUCCESS) failure;                                                           \
        const bool was_inside = inside;                                                            \
        inside = true;                                                                             \
        type result = ((type(*)(WORDS))(void (*)(void))REAL(name))(a, b, c, d, e, f, g, h, i, j);  \
        inside = was_inside;                                                                       \
        after;                                                                                     \
        return result;                                                                             \
    }

#define CALL(name) FORWARD(cl_int, name, return code, , )
#define FAIL_THROUGH(error) return (error) ? *(cl_int *)(error) = code : 0, NULL
#define CREATE(name, error)                                                                        \
    FORWARD(void *, name, FAIL_THROUGH(error), , track(result, origin, 1, 0))
#define RELEASE(name)                                                                              \
    FORWARD(cl_int, name, return code, (code = CL_SUCCESS, track(a, NULL, -1, 0)), )

CALL(clBuildProgram)
CALL(clEnqueueBarrierWithWaitList)
CALL(clEnqueueFillBuffer)
CALL(clEnqueueUnmapMemObject)
CALL(clEnqueueWriteBuffer)
CALL(clFinish)
CALL(clFlush)
CALL(clGetDeviceIDs)
CALL(clGetDeviceInfo)
CALL(clGetKernelWorkGroupInfo)
CALL(clGetPlatformIDs)
CALL(clGetPlatformInfo)
CALL(clGetProgramInfo)
CALL(clSetKernelArg)
CALL(clWaitForEvents)
CREATE(clCreateCommandQueue, d)
CREATE(clCreateContext, f)
CREATE(clCreateKernel, c)
CREATE(clCreateProgramWithBinary, g)
CREATE(clCreateProgramWithSource, e)
RELEASE(clReleaseCommandQueue)
RELEASE(clReleaseContext)
RELEASE(clReleaseEvent)
RELEASE(clReleaseKernel)
RELEASE(clReleaseMemObject)
RELEASE(clReleaseProgram)
FORWARD(cl_int, clEnqueueNDRangeKernel, return code == LOST ? CL_SUCCESS : code, , )
FORWARD(void *, clEnqueueMapBuffer, FAIL_THROUGH(j), , )
/* The driver frees that memory when it pleases, which may be after the report. */
FORWARD(cl_int, clSetMemObjectDestructorCallback, return code, , track(c, NULL, -1, 0))
FORWARD(cl_int, clRetainMemObject, return code, , track(a, NULL, 1, 0))
FORWARD(void *, clCreateBuffer, FAIL_THROUGH(e),
        if ((size_t)c > plan.room) code = CL_MEM_OBJECT_ALLOCATION_FAILURE,
        track(result, origin, 1, (size_t)c))

static void finish_read(unsigned char *bytes, size_t size, const cl_event *event, site *origin) {
    for (size_t k = 0; plan.garble && k < size; k++) bytes[k] ^= 1;
    if (event) track(*event, origin, 1, 0);
}

FORWARD(cl_int, clEnqueueReadBuffer, return code, if (plan.garble) c = (void *)CL_TRUE,
        finish_read(f, (size_t)e, i, origin))
