/* As cpu_ceilings.c, for an OpenCL device, with the kernels of gpu_ceilings.cl.
 *
 *     bench_gpu_ceilings BYTES DEVICE_NAME
 */
#include "base/context.h"
#include "io/input.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED = 64, GROUP_SIZE = 256, GROUPS_PER_UNIT = 32, MAX_TURNS = 1 << 15, TRIALS = 7 };

static cl_command_queue queue;
static cl_program program;
static cl_mem data, out;
static cl_uint vectors;
static size_t items;
static cl_int error;

static void must(cl_int status) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "bench_gpu_ceilings: OpenCL error %d\n", status);
    exit(EXIT_FAILURE);
}

static cl_device_id find_device(const char *wanted) {
    cl_platform_id platforms[MAX_LISTED];
    cl_uint platform_count = 0;
    must(clGetPlatformIDs(MAX_LISTED, platforms, &platform_count));
    for (cl_uint p = 0; p < platform_count && p < MAX_LISTED; p++) {
        cl_device_id devices[MAX_LISTED];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_LISTED, devices, &count)) continue;
        for (cl_uint d = 0; d < count && d < MAX_LISTED; d++) {
            char name[1024];
            must(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL));
            if (strstr(name, wanted)) return devices[d];
        }
    }
    must(CL_DEVICE_NOT_FOUND);
    return NULL;
}

static void build(cl_context context, cl_device_id device) {
    tbn_context *reader = tbn_context_create(NULL);
    char *source = NULL;
    size_t size = 0;
    if (!reader || tbn_input_read_all(reader, TEST_SOURCE_DIR "/tests/bench/gpu_ceilings.cl",
                                      1 << 20, &source, &size))
        must(CL_INVALID_PROGRAM);
    program = clCreateProgramWithSource(context, 1, (const char **)&source, &size, &error);
    must(error);
    must(clBuildProgram(program, 1, &device, "", NULL, NULL));
    free(source);
    tbn_context_destroy(reader);
}

static void make_buffers(cl_context context) {
    const size_t size = vectors * sizeof(cl_uint4);
    unsigned char *bytes = malloc(size);
    if (!bytes) must(CL_OUT_OF_HOST_MEMORY);
    uint64_t state = 1;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1;
        bytes[i] = (unsigned char)(state >> 56);
    }
    data = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, size, bytes, &error);
    must(error);
    out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, items * sizeof(cl_uint), NULL, &error);
    must(error);
    free(bytes);
}

/* Launches grow until they take 20 ms, well short of any watchdog. */
static double best_rate(const char *name, double work_per_turn) {
    cl_kernel kernel = clCreateKernel(program, name, &error);
    must(error);
    must(clSetKernelArg(kernel, 0, sizeof(cl_mem), &data));
    must(clSetKernelArg(kernel, 1, sizeof vectors, &vectors));
    must(clSetKernelArg(kernel, 3, sizeof(cl_mem), &out));
    const size_t group_size = GROUP_SIZE;
    double best = 0;
    for (cl_uint turns = 16, trials = 0; trials < TRIALS;) {
        must(clSetKernelArg(kernel, 2, sizeof turns, &turns));
        const double start = tbn_now();
        must(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group_size, 0, NULL, NULL));
        must(clFinish(queue));
        const double seconds = tbn_now() - start;
        const double rate = work_per_turn * turns * (double)items / seconds;
        if (rate > best) best = rate;
        if (seconds < 0.02 && turns < MAX_TURNS)
            turns *= 2;
        else
            trials++;
    }
    must(clReleaseKernel(kernel));
    return best;
}

int main(int argc, char **argv) {
    vectors = argc == 3 ? (cl_uint)(strtoul(argv[1], NULL, 10) / sizeof(cl_uint4)) : 0;
    if (vectors == 0) {
        fputs("usage: bench_gpu_ceilings BYTES DEVICE_NAME\n", stderr);
        return EXIT_FAILURE;
    }
    cl_device_id device = find_device(argv[2]);
    cl_uint units = 0;
    must(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    items = (size_t)units * GROUPS_PER_UNIT * GROUP_SIZE;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    must(error);
    queue = clCreateCommandQueue(context, device, 0, &error);
    must(error);
    build(context, device);
    make_buffers(context);
    printf("{\"popcount\": %g, ", best_rate("and_popcount", 16 * 32));
    printf("\"read\": %g, ", best_rate("read_memory", 16));
    printf("\"increment\": %g}\n", best_rate("increment", 2));
    return EXIT_SUCCESS;
}
