/* Lays a view's rows out for counting: codes from the table, planes from codes, and one-hot rows
 * from planes. Each kernel's work is a grid of items, shared among however many are launched.
 *
 * Padding rows have every column's omitted state, so they lie in no plane. Within each block of 128
 * rows, a plane keeps row 16 j + i in bit j of byte i, which vectors can do with no shuffle. */
#ifndef TBN_KERNELS_LAYOUT_CL
#define TBN_KERNELS_LAYOUT_CL

#include "shape.cl"

/* Item (x, y) of a grid `width` wide. A CPU's item takes a run of x. */
enum { LAYOUT_RUN = LANES == 1 ? 64 : 1 };
#define FOR_GRID(x, y, width, height)                                                              \
    for (ulong runs = divide_up(width, LAYOUT_RUN), item = get_global_id(0);                       \
         item < runs * (height); item += get_global_size(0))                                       \
        for (uint y = item / runs, x = item % runs * LAYOUT_RUN,                                   \
                  stop = min(x + LAYOUT_RUN, (uint)(width));                                       \
             x < stop; x++)

/* `origins` has two words for each column: its unit in `source`, and its lag. */
KERNEL void gather_codes(__global const uchar *source, ulong source_stride,
                         __global const uint *origins, __global const uint *rows,
                         __global const tbn_column_layout *columns, uint column_count,
                         __global uchar *codes, ulong row_stride, __global uint *finished) {
    enum { ROWS = LANES == 1 ? 64 : 1 };
    FOR_GRID(x, c, row_stride / ROWS, column_count) {
        const tbn_column_layout column = columns[c];
        const uint lag = origins[2 * c + 1];
        __global const uchar *from = source + origins[2 * c] * source_stride;
        __global uchar *to = codes + column.unit * row_stride;
        /* Rows ascend, and padding comes last. On a CPU a run with none left out is copied whole.
         */
        __global const uint *run = rows + x * ROWS;
        if (ROWS > 1 && column.states <= 256 && run[ROWS - 1] != TBN_NO_ROW) {
            if (run[ROWS - 1] - run[0] == ROWS - 1) {
                UNROLL for (uint i = 0; i < ROWS / 16; i++)
                    vstore16(vload16(i, from + (run[0] - lag)), i, to + x * ROWS);
            } else {
                to += x * ROWS;
                UNROLL_BY(16) for (position i = 0; i < ROWS; i++) to[i] = from[run[i] - lag];
            }
            continue;
        }
        for (uint i = x * ROWS; i < (x + 1) * ROWS; i++) {
            const uint row = rows[i];
            if (column.states <= 256)
                to[i] = row == TBN_NO_ROW ? column.omitted : from[row - lag];
            else
                ((__global uint *)to)[i] =
                    row == TBN_NO_ROW ? column.omitted : ((__global const uint *)from)[row - lag];
        }
    }
    report_finished(finished);
}

/* The row of the grid after the last column makes the plane of every row. */
KERNEL void make_planes(__global const uchar16 *codes, __global const tbn_column_layout *columns,
                        uint column_count, uint plane_count, __global uchar16 *planes,
                        ulong row_stride, __global uint *finished) {
    const ulong blocks = row_stride / 128;
    FOR_GRID(block, c, blocks, column_count + 1) {
        if (c == column_count) {
            planes[plane_count * blocks + block] = (uchar16)0xff;
            continue;
        }
        const tbn_column_layout column = columns[c];
        const uint end = c + 1 < column_count ? columns[c + 1].first_plane : plane_count;
        __global const uchar16 *from = codes + (column.unit * blocks + block) * 8;
        for (uint plane = column.first_plane, state = 0; plane < end; plane++, state++) {
            state += state == column.omitted;
            uchar16 bits = 0;
            UNROLL for (uint j = 0; j < 8; j++) bits |=
                as_uchar16(from[j] == (uchar16)state) & (uchar16)(1 << j);
            planes[plane * blocks + block] = bits;
        }
    }
    report_finished(finished);
}

/* An item transposes 32 rows of a stripe: on a GPU, of one of the stripe's 16 words. */
KERNEL void make_one_hot(__global const uint *planes, uint plane_count, __global stripe *rows,
                         ulong row_stride, __global uint *finished) {
    const ulong words = row_stride / 32;
    FOR_GRID(x, s, words * STRIPE_LANES, divide_up(plane_count, TBN_STRIPE_PLANES)) {
        const uint w = x / STRIPE_LANES, member = x % STRIPE_LANES;
        union {
            stripe stripes[32];
            uint words[32 * 16 / STRIPE_LANES];
        } bits;
        UNROLL_ON_GPU for (uint i = 0; i < 32 * 16 / STRIPE_LANES; i++) {
            const uint plane = s * TBN_STRIPE_PLANES + i * STRIPE_LANES + member;
            bits.words[i] = plane < plane_count ? planes[plane * words + w] : 0;
        }
        transpose_bits(bits.stripes, 32);
        UNROLL for (uint bit = 0; bit < 32; bit++) {
            const ulong row = w / 4 * 128ul + bit % 8 * 16 + w % 4 * 4 + bit / 8;
            rows[(s * row_stride + row) * STRIPE_LANES + member] = bits.stripes[bit];
        }
    }
    report_finished(finished);
}

#endif
