/* The operations that bound each way of counting on a GPU. Every kernel takes `size` vectors of
 * random bits, does `turns` turns in each work-item, and writes a result so that none is skipped.
 */
#define CELLS 2048

/* A turn is 16 words of 32 bits. */
__kernel void and_popcount(__global const uint4 *data, uint size, uint turns, __global uint *out) {
    const uint item = get_global_id(0);
    uint4 a = data[item % size];
    const uint4 b = data[(item + 1) % size];
    uint4 near = 0, far = 0;
    for (uint turn = 0; turn < turns; turn++) {
        near += popcount(a & b) + popcount(a & b.yzwx);
        far += popcount(a & b.zwxy) + popcount(a & b.wxyz);
        a += b;
    }
    const uint4 total = near + far;
    out[item] = total.x + total.y + total.z + total.w;
}

/* A turn is 16 bytes. Neighbouring items read neighbouring vectors. */
__kernel void read_memory(__global const uint4 *data, uint size, uint turns, __global uint *out) {
    const uint item = get_global_id(0), step = get_global_size(0) % size;
    uint4 total = 0;
    for (uint turn = 0, at = item % size; turn < turns; turn++) {
        total += data[at];
        at = at + step < size ? at + step : at + step - size;
    }
    out[item] = total.x + total.y + total.z + total.w;
}

/* A turn is 2 atomic increments of random cells in local memory. */
__kernel void increment(__global const uint4 *data, uint size, uint turns, __global uint *out) {
    __local uint cells[CELLS];
    for (uint i = get_local_id(0); i < CELLS; i += get_local_size(0)) cells[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint4 seed = data[get_global_id(0) % size];
    for (uint turn = 0, state = seed.x; turn < turns; turn++, state += seed.y) {
        atomic_inc(&cells[state >> 21]);
        atomic_inc(&cells[(state >> 10) % CELLS]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = cells[get_local_id(0)];
}
