#include "card/ceiling.h"

#include <CL/cl.h>
#include <string.h>

#include "base/context.h"

enum { MAX_LISTED = 32, CHAINS = 16, ITEMS_A_UNIT = 16384 };

/* Each item runs 16 independent chains. The additions ride along on a GPU's other units. */
static const char SOURCE[] =
    "__kernel void ceiling(__global uint *out, uint turns) {"
    "    uint16 x = (uint16)get_global_id(0) * (uint16)(3, 5, 7, 11, 13, 17,"
    "        19, 23, 29, 31, 37, 41, 43, 47, 53, 59);"
    "    for (uint i = 0; i < turns; i++) x += popcount(x);"
    "    const uint4 y = x.s0123 + x.s4567 + x.s89ab + x.scdef;"
    "    out[get_global_id(0)] = y.x + y.y + y.z + y.w;"
    "}";

static cl_device_id find_device(const char *wanted) {
    cl_platform_id platforms[MAX_LISTED];
    cl_uint platform_count = 0;
    clGetPlatformIDs(MAX_LISTED, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < MAX_LISTED; p++) {
        cl_device_id devices[MAX_LISTED];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_LISTED, devices, &count);
        for (cl_uint d = 0; d < count && d < MAX_LISTED; d++) {
            char name[1024] = "";
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL);
            if (strstr(name, wanted)) return devices[d];
        }
    }
    return NULL;
}

/* Doubles the work until a launch takes 50 ms, and keeps the best rate. */
static double best_rate(cl_command_queue queue, cl_kernel kernel, size_t items) {
    double best = 0;
    int long_launches = 0;
    for (cl_uint turns = 64; long_launches < 6 && turns < 1U << 30;) {
        const double start = tbn_now();
        if (clSetKernelArg(kernel, 1, sizeof turns, &turns) ||
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL) ||
            clFinish(queue)) {
            return 0;
        }
        const double seconds = tbn_now() - start;
        const double rate = 32.0 * CHAINS * turns * (double)items / seconds;
        if (rate > best) best = rate;
        if (seconds < 0.05) {
            turns *= 2;
        } else {
            long_launches++;
        }
    }
    return best;
}

double measure_popcount_ceiling(const tbn_device_info *info) {
    cl_device_id device = find_device(info->name);
    cl_context context = device ? clCreateContext(NULL, 1, &device, NULL, NULL, NULL) : NULL;
    if (!context) return 0;
    const size_t items = (size_t)info->compute_units * ITEMS_A_UNIT;
    const char *source = SOURCE;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, items * sizeof(cl_uint), NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    const bool built = program && !clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = built ? clCreateKernel(program, "ceiling", NULL) : NULL;
    const bool ready = queue && out && kernel && !clSetKernelArg(kernel, 0, sizeof(cl_mem), &out);
    const double rate = ready ? best_rate(queue, kernel, items) : 0;
    if (kernel) clReleaseKernel(kernel);
    if (program) clReleaseProgram(program);
    if (out) clReleaseMemObject(out);
    if (queue) clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return rate;
}
