/* Counting by grouped scan: one base, extended by every other column at once.
 *
 * A one-hot row has a bit for each plane, in stripes of 512 (see shape.cl); stripe s of all rows
 * lies before stripe s + 1. Row numbers are sorted by base configuration, a chunk at a time, and
 * each group's rows are added up in bit-sliced counters: word l holds bit l of every plane's count.
 * The group in which every base column has its omitted state is not read. It is what the others
 * leave of the margins. */
#ifndef TBN_KERNELS_SCAN_CL
#define TBN_KERNELS_SCAN_CL

#include "keys.cl"
#include "margins.cl"

enum {
    SCAN_ROWS = LANES == 1 ? TBN_CPU_SCAN_ROWS : TBN_GPU_SCAN_ROWS,
    COUNTER_BITS = 16,
    LOW_BITS = 7
};

/* A row of a chunk. A CPU names it by its offset in bytes, which saves a shift at every use. */
#if LANES == 1
typedef uint row_name;
enum { NAME_STEP = sizeof(stripe), AHEAD = 48 };
#else
typedef ushort row_name;
enum { NAME_STEP = 1, AHEAD = 0 };
#endif

INLINE __global const stripe *row_at(__global const stripe *rows, position name) {
    return (__global const stripe *)((__global const uchar *)rows +
                                     name * (TBN_STRIPE_PLANES / 8 / NAME_STEP));
}

typedef struct sorted_chunk {
    WORK ushort *keys;    /* each row's bucket */
    WORK row_name *order; /* rows, by bucket */
    WORK uint *ends;      /* of each bucket in `order` */
    uint shift;           /* a group's rows take turns in 2^shift buckets */
} sorted_chunk;

/* Neighbouring rows are often of one group, and would wait for each other in one bucket. */
INLINE uint bucket_shift(uint groups) {
    enum { MOST_SHIFT = LANES == 1 ? 3 : 0, FEW_BUCKETS = 1024 };
    uint shift = 0;
    while (shift != MOST_SHIFT && groups << shift < FEW_BUCKETS) shift++;
    return shift;
}

INLINE uint group_end(sorted_chunk chunk, uint group) {
    return chunk.ends[((group + 1) << chunk.shift) - 1];
}

#if LANES == 1

/* Sorts the `listed` rows, or the first `count` if that is NULL. Each row takes its rank as its
 * bucket is counted, so that no row's place waits for another's. */
INLINE void place_rows(const task *t, sorted_chunk chunk, WORK const ushort *listed,
                       position count) {
    WORK ushort *ranks = (WORK ushort *)(chunk.ends + TBN_CPU_SCAN_GROUPS);
    UNROLL_BY(4) for (position j = 0; j < count; j++) {
        ranks[j] = ++chunk.ends[chunk.keys[listed ? listed[j] : j]];
    }
    for (uint i = 0, end = 0; i < t->job.lines << chunk.shift; i++)
        chunk.ends[i] = end += chunk.ends[i];
    UNROLL_BY(4) for (position j = 0; j < count; j++) {
        const position i = listed ? listed[j] : j;
        chunk.order[chunk.ends[chunk.keys[i]] - ranks[j]] = i * NAME_STEP;
    }
}

/* If many of a sample are skipped, it pays to list the others first, which takes no branch. */
INLINE void order_rows(const task *t, sorted_chunk chunk, uint rows, ushort skipped) {
    enum { SAMPLE = 32 };
    uint sampled = 0;
    for (uint i = 0; i < SAMPLE; i++)
        sampled += chunk.keys[i * rows / SAMPLE] >> chunk.shift == skipped;
    if (sampled < SAMPLE / 2) {
        place_rows(t, chunk, 0, rows);
        return;
    }
    WORK ushort *listed = (WORK ushort *)(chunk.ends + TBN_CPU_SCAN_GROUPS) + SCAN_ROWS;
    position count = 0;
    UNROLL_BY(8) for (position i = 0; i < rows; i++) {
        listed[count] = i;
        count += chunk.keys[i] >> chunk.shift != skipped;
    }
    place_rows(t, chunk, listed, count);
}

#else

/* Turns the groups' sizes into their starts. Each lane sums a run of them, in `partial`. */
INLINE void start_groups(WORK uint *sizes, uint count, WORK uint *partial) {
    const uint run = divide_up(count, LANES), first = LANE * run, last = min(first + run, count);
    uint own = 0, start = 0;
    for (uint group = first; group < last; group++) own += sizes[group];
    partial[LANE] = own;
    SYNC();
    for (uint lane = 0; first < count && lane < LANE; lane++) start += partial[lane];
    for (uint group = first; group < last; group++) {
        const uint size = sizes[group];
        sizes[group] = start;
        start += size;
    }
}

INLINE void order_rows(const task *t, sorted_chunk chunk, uint rows, uint skipped) {
    FOR_LANES(i, rows) if (chunk.keys[i] != skipped) atomic_inc(&chunk.ends[chunk.keys[i]]);
    SYNC();
    start_groups(chunk.ends, t->job.lines, (WORK uint *)chunk.order);
    SYNC();
    FOR_LANES(i, rows)
    if (chunk.keys[i] != skipped) chunk.order[atomic_inc(&chunk.ends[chunk.keys[i]])] = i;
}

#endif

/* A counting sort of the chunk's rows, which may leave out those of the group `skipped`. */
STAGE void sort_chunk(const task *restrict t, sorted_chunk chunk, uint row, uint rows,
                      uint skipped) {
    FOR_LANES(bucket, t->job.lines << chunk.shift) chunk.ends[bucket] = 0;
    const short_key_vector turns = turns_of(chunk.shift);
    SYNC();
    FOR_LANES(run, divide_up(rows, KEY_ROWS)) {
        short_key_run keys;
        make_short_keys(t, 0, t->job.size, row + run * KEY_ROWS, &keys);
        UNROLL for (uint v = 0; v < SHORT_KEY_VECTORS; v++) {
            ((WORK short_key_vector *)chunk.keys)[run * SHORT_KEY_VECTORS + v] =
                keys.vectors[v] << (ushort)chunk.shift | turns;
        }
    }
    SYNC();
    order_rows(t, chunk, rows, skipped);
    SYNC();
}

/* Adds `bits` to the counters' levels [first, last), and returns the carry. */
INLINE stripe ripple(stripe *counters, stripe bits, const uint first, const uint last) {
    UNROLL for (uint level = 0; level < COUNTER_BITS; level++) {
        if (level < first || level >= last) continue;
        const stripe carry = counters[level] & bits;
        counters[level] ^= bits;
        bits = carry;
    }
    return bits;
}

/* Adds 16 one-hot rows, of which only the first `count` are there, to the low levels. Returns the
 * carry out of those. */
INLINE stripe add_rows(stripe *counters, __global const stripe *rows, WORK const row_name *order,
                       uint count) {
    stripe bits[16];
    UNROLL for (uint i = 0; i < 16; i++) {
        PREFETCH(row_at(rows, order[AHEAD + i]));
        bits[i] = i < count ? *row_at(rows, order[i]) : 0;
    }
    UNROLL for (uint level = 0; level < 4; level++) {
        UNROLL for (uint i = 0; i < 8; i++) {
            if (i < 8u >> level)
                CARRY_SAVE(stripe, bits[i], counters[level], bits[2 * i], bits[2 * i + 1]);
        }
    }
    return ripple(counters, bits[0], 4, LOW_BITS);
}

/* Adds the counts of the 16 planes from `plane` on, or of this lane's one, if the job has them. */
INLINE void add_counts(const task *t, uint line, uint plane, stripe counts, uint shift) {
    const uint i = plane - t->job.first_plane, index = line * t->job.stride + i;
    if (i >= t->job.plane_count) return;
#if LANES == 1
    const cell16 weighted = convert_cell16(counts) << shift;
    if (!is_shared(t)) {
        *(__global cell16 *)(t->cells + index) += weighted;
        return;
    }
    cell each[16];
    vstore16(weighted, 0, each);
    for (uint k = 0; k < 16; k++) add_to_cell(t, index + k, each[k]);
#else
    add_to_cell(t, index, (cell)counts << shift);
#endif
}

/* Counts `count` rows of one group in the stripe that starts at `plane`. */
INLINE void scan_rows(const task *t, __global const stripe *rows, WORK const row_name *order,
                      uint count, uint line, uint plane, uint shift) {
    stripe counters[COUNTER_BITS];
    UNROLL for (uint level = 0; level < COUNTER_BITS; level++) counters[level] = 0;
    while (count > 0) { /* in 2^LOW_BITS rows a counter's low levels carry at most once */
        uint run = min(count, 1u << LOW_BITS);
        stripe carry = 0;
        count -= run;
        for (; run >= 16; run -= 16, order += 16) carry |= add_rows(counters, rows, order, 16);
        if (run) carry |= add_rows(counters, rows, order, run);
        ripple(counters, carry, LOW_BITS, COUNTER_BITS);
    }
    transpose_bits(counters, COUNTER_BITS);
    stripe halves[COUNTER_BITS]; /* a copy, since an array that a loop indexes stays in memory */
    UNROLL for (uint i = 0; i < COUNTER_BITS; i++) halves[i] = counters[i];
    UNROLL_ON_GPU for (uint bit = 0; bit < 32; bit++) {
        add_counts(t, line, plane + 16 * bit, halves[bit % 16] >> bit / 16 * 16 & 0xffff, shift);
    }
}

/* Each team of STRIPE_LANES takes an equal share of the sorted rows, whatever their groups. */
STAGE void scan_chunk(const task *restrict t, sorted_chunk chunk, uint row, uint skipped,
                      uint shift) {
    const tbn_job job = t->job;
    const uint member = LANE % STRIPE_LANES, sorted = group_end(chunk, job.lines - 1);
    const uint share = divide_up(sorted, LANES / STRIPE_LANES * 16) * 16;
    const uint begin = LANE / STRIPE_LANES * share, end = min(begin + share, sorted);
    for (uint s = job.first_plane / TBN_STRIPE_PLANES;
         s * TBN_STRIPE_PLANES < job.first_plane + job.plane_count; s++) {
        __global const stripe *rows = (__global const stripe *)t->bits + member +
                                      (s * t->launch.row_stride + row) * STRIPE_LANES;
        for (uint next = begin; next < end;) {
            const uint line = chunk.keys[chunk.order[next] / NAME_STEP] >> chunk.shift;
            const uint stop = min(group_end(chunk, line), end);
            if (line != skipped)
                scan_rows(t, rows, chunk.order + next, stop - next, line,
                          s * TBN_STRIPE_PLANES + member, shift);
            next = stop;
        }
    }
    FOR_LANES(line, job.lines) {
        const uint size = group_end(chunk, line) - (line ? group_end(chunk, line - 1) : 0);
        add_to_cell(t, line * job.stride + job.plane_count, (cell)size << shift);
    }
}

INLINE void count_by_scan(const task *t) {
    WORK ushort *work = (WORK ushort *)t->work;
    WORK row_name *order = (WORK row_name *)(work + SCAN_ROWS);
    const sorted_chunk chunk = {work, order, (WORK uint *)(order + SCAN_ROWS),
                                bucket_shift(t->job.lines)};
    const uint skipped = omitted_line(t);
    for (uint s = 0; s < t->launch.segment_count; s++) {
        const tbn_segment segment = task_segment(t, s);
        for (uint row = segment.begin; row < segment.end; row += SCAN_ROWS) {
            sort_chunk(t, chunk, row, min(segment.end - row, (uint)SCAN_ROWS), skipped);
            scan_chunk(t, chunk, row, skipped, segment.shift);
            SYNC();
        }
    }
}

STAGE void recover_scan(const task *restrict t) {
    const tbn_job job = t->job;
    const uint skipped = omitted_line(t), width = job.stride / CELL_VECTOR;
    __global const cell *margin = margin_line(t, skipped, 0);
    FOR_LANES(i, job.plane_count + 1) t->cells[skipped * job.stride + i] = margin[job_plane(t, i)];
    SYNC();
    __global cell_vector *cells = (__global cell_vector *)t->cells;
    for (uint line = 0; line < job.lines; line++) {
        if (line == skipped || t->cells[line * job.stride + job.plane_count] == 0) continue;
        FOR_LANES(i, width) cells[skipped * width + i] -= cells[line * width + i];
    }
}

#endif
