/* Counting by bit planes.
 *
 * A plane has a bit for each row, and planes lie one after another, row_stride / 8 bytes each.
 * A line's mask is the AND of the planes of its states, where an omitted state stands for any
 * state, and a cell is the population count of that mask AND one more plane. Subtraction then turns
 * "any state" into the omitted state, one base column at a time.
 *
 * Masks are built in working memory, a chunk of rows at a time, and are counted against the planes
 * in tiles that stay in registers. */
#ifndef TBN_KERNELS_PLANES_CL
#define TBN_KERNELS_PLANES_CL

#include "margins.cl"

/* Where population count is slow, 2^FOLD words go through carry-save adders for each one. */
#if LANES > 1
typedef ulong word;
enum { FOLD = 1, TILE_MASKS = 4, TILE_PLANES = 4 };
#elif defined __AVX512F__
typedef ulong8 word;
enum { FOLD = VPOPCNT ? 0 : 3, TILE_MASKS = VPOPCNT ? 4 : 2, TILE_PLANES = VPOPCNT ? 4 : 2 };
#else
typedef ulong4 word;
enum { FOLD = 3, TILE_MASKS = 2, TILE_PLANES = 1 };
#endif

enum { WORD_ROWS = 8 * sizeof(word), CHUNK_WORDS = 32768 / WORD_ROWS };

#if LANES > 1
typedef uint word_count;
#define count_ones(bits) ((uint)popcount(bits))
#define add_lanes(counts) (counts)
#else
typedef word word_count;
#define WORD_LANES (sizeof(word) / sizeof(ulong))

INLINE word count_ones(word bits) {
#if defined __x86_64__ /* PoCL's popcount is compiled for the CPU that it takes this one to be */
    UNROLL for (uint i = 0; i < WORD_LANES; i++) bits[i] = __builtin_popcountl(bits[i]);
    return bits;
#else
    return popcount(bits);
#endif
}

INLINE ulong add_lanes(word counts) {
#ifdef __AVX512F__
    const ulong4 four = counts.lo + counts.hi;
#else
    const ulong4 four = counts;
#endif
    const ulong2 two = four.lo + four.hi;
    return two.x + two.y;
}
#endif

/* A running population count: `ones`, and bits that weigh 2^level and are yet to be counted. */
typedef struct tally {
    word_count ones;
    word levels[FOLD + 1];
} tally;

typedef tally tile[TILE_MASKS][TILE_PLANES];

INLINE void clear_tile(tile tallies) {
    UNROLL for (uint m = 0; m < TILE_MASKS; m++) {
        UNROLL for (uint p = 0; p < TILE_PLANES; p++) {
            tallies[m][p].ones = 0;
            UNROLL for (uint level = 0; level != FOLD; level++) tallies[m][p].levels[level] = 0;
        }
    }
}

/* Adds the 2^fold words of `mask` AND `plane` that are `step` apart. */
INLINE void tally_words(tally *sum, WORK const word *mask, const word *plane, uint step,
                        const uint fold) {
    word bits[1 << FOLD];
    UNROLL for (uint i = 0; i < 1 << FOLD; i++) {
        if (i < 1u << fold) bits[i] = mask[i * step] & plane[i];
    }
    UNROLL for (uint level = 0; level != FOLD; level++) {
        UNROLL for (uint i = 0; i < (1 << FOLD) / 2; i++) {
            if (i < 1u << fold >> (level + 1))
                CARRY_SAVE(word, bits[i], sum->levels[level], bits[2 * i], bits[2 * i + 1]);
        }
    }
    sum->ones += count_ones(bits[0]) << fold;
}

INLINE word_count tally_ones(const tally *sum) {
    word_count ones = sum->ones;
    UNROLL for (uint level = 0; level != FOLD; level++) ones += count_ones(sum->levels[level])
                                                                << level;
    return ones;
}

INLINE void tally_step(tile tallies, WORK const word *masks, uint mask_count,
                       __global const word *const *planes, position w, uint step, const uint fold) {
    UNROLL for (uint p = 0; p < TILE_PLANES; p++) {
        word plane[1 << FOLD];
        UNROLL for (uint i = 0; i < 1 << FOLD; i++) {
            if (i < 1u << fold) plane[i] = planes[p][w + i * step];
        }
        UNROLL for (uint m = 0; m < TILE_MASKS; m++) {
            if (m < mask_count)
                tally_words(&tallies[m][p], masks + m * CHUNK_WORDS + w, plane, step, fold);
        }
    }
}

INLINE __global const word *plane_words(const task *t, uint plane, uint row) {
    return (__global const word *)t->bits + (plane * t->launch.row_stride + row) / WORD_ROWS;
}

/* Tallies masks against the planes of the cells from `first` on, over words w, w + step, ... of the
 * chunk that starts at `row`. */
INLINE void tally_chunk(const task *t, tile tallies, WORK const word *masks, uint mask_count,
                        uint first, uint row, position w, uint step, uint words) {
    __global const word *planes[TILE_PLANES];
    UNROLL for (uint p = 0; p < TILE_PLANES; p++) planes[p] =
        plane_words(t, job_plane(t, first + p), row);
    for (; w + ((1 << FOLD) - 1) * step < words; w += step << FOLD)
        tally_step(tallies, masks, mask_count, planes, w, step, FOLD);
    if (FOLD != 0)
        for (; w < words; w += step) tally_step(tallies, masks, mask_count, planes, w, step, 0);
}

#if LANES == 1

/* A chunk of rows, with the masks of some lines. */
typedef struct chunk {
    uint row, words, shift;
    uint lines[TILE_MASKS];
} chunk;

/* A chunk's counts fit in 16 bits, so four of them share one sum across a vector. Adds the first
 * `count`, a constant, of those in `packed` to their cells. */
INLINE void add_four(const task *t, uint index, ulong packed, uint shift, const uint count) {
    const cell4 counts = convert_cell4(as_ushort4(packed)) << shift;
    if (count == 4 && !is_shared(t)) {
        *(__global cell4 *)(t->cells + index) += counts;
        return;
    }
    UNROLL for (uint i = 0; i < 4; i++) {
        if (i < count) add_to_cell(t, index + i, counts[i]);
    }
}

/* Counts `mask_count` masks, a constant, from `mask` on against all whole tiles of planes. */
INLINE void count_masks(const task *t, const chunk *c, uint mask, const uint mask_count) {
    for (uint first = 0; first + TILE_PLANES <= t->job.plane_count; first += TILE_PLANES) {
        tile tallies;
        clear_tile(tallies);
        tally_chunk(t, tallies, (WORK word *)t->work + mask * CHUNK_WORDS, mask_count, first,
                    c->row, 0, 1, c->words);
        UNROLL for (uint m = 0; m < TILE_MASKS; m++) {
            if (m >= mask_count) continue;
            word packed = 0;
            UNROLL for (uint p = 0; p < TILE_PLANES; p++) {
                packed |= tally_ones(&tallies[m][p]) << 16 * p;
            }
            add_four(t, c->lines[mask + m] * t->job.stride + first, add_lanes(packed), c->shift,
                     TILE_PLANES);
        }
    }
}

/* Takes the AND of three planes, stores it if there are tiles, and counts it alone and with the
 * `rest` planes, a constant, that the tiles leave over. Those are the cells at the end of a line.
 */
INLINE word count_rest(const task *t, const chunk *c, __global const word *const *factors,
                       WORK word *mask, const uint rest) {
    const bool has_tiles = t->job.plane_count >= TILE_PLANES;
    __global const word *planes[3];
    word counts[4] = {0, 0, 0, 0};
    UNROLL for (uint p = 0; p < 3; p++) {
        if (p < rest)
            planes[p] = plane_words(t, job_plane(t, t->job.plane_count - rest + p), c->row);
    }
    UNROLL_BY(2) for (position w = 0; w < c->words; w++) {
        const word bits = factors[0][w] & factors[1][w] & factors[2][w];
        if (has_tiles) mask[w] = bits;
        counts[rest] += count_ones(bits);
        UNROLL for (uint p = 0; p < 3; p++) {
            if (p < rest) counts[p] += count_ones(bits & planes[p][w]);
        }
    }
    return counts[0] | counts[1] << 16 | counts[2] << 32 | counts[3] << 48;
}

/* Builds a line's mask, and counts the end of the line. Returns false if the margins know the line,
 * or its mask is empty. */
INLINE bool build_mask(const task *t, const chunk *c, uint line, WORK word *mask) {
    uint planes[TBN_MAX_AXES + 1], depth = 0;
    for (uint axis = t->job.size, digits = line; axis-- > 0;)
        depth += pop_plane(t, axis, &digits, &planes[depth]);
    if (depth < t->job.known) return false;
    planes[depth] = depth ? planes[0] : t->launch.plane_count; /* for factors that are left over */
    __global const word *factors[3] = {plane_words(t, planes[0], c->row)};
    for (uint next = 1;; next += 2) {
        factors[1] = plane_words(t, planes[min(next, depth)], c->row);
        factors[2] = plane_words(t, planes[min(next + 1, depth)], c->row);
        if (next + 2 >= depth) break;
        for (position w = 0; w < c->words; w++)
            mask[w] = factors[0][w] & factors[1][w] & factors[2][w];
        factors[0] = mask;
    }
    const uint rest = t->job.plane_count % TILE_PLANES;
    const word packed = rest == 0   ? count_rest(t, c, factors, mask, 0)
                        : rest == 1 ? count_rest(t, c, factors, mask, 1)
                        : rest == 2 ? count_rest(t, c, factors, mask, 2)
                                    : count_rest(t, c, factors, mask, 3);
    const ulong counts = add_lanes(packed);
    add_four(t, line * t->job.stride + t->job.plane_count - rest, counts, c->shift, TILE_PLANES);
    return counts != 0;
}

INLINE void count_segment(const task *t, tbn_segment segment) {
    chunk c = {segment.begin, 0, segment.shift};
    for (; c.row < segment.end; c.row += CHUNK_WORDS * WORD_ROWS) {
        c.words = min((segment.end - c.row) / WORD_ROWS, (uint)CHUNK_WORDS);
        uint filled = 0;
        for (uint line = 0; line < t->job.lines; line++) {
            const bool occurs =
                build_mask(t, &c, line, (WORK word *)t->work + filled * CHUNK_WORDS);
            if (!occurs || t->job.plane_count < TILE_PLANES) continue;
            c.lines[filled++] = line;
            if (filled < TILE_MASKS) continue;
            count_masks(t, &c, 0, TILE_MASKS);
            filled = 0;
        }
        for (uint m = 0; m < filled; m++) count_masks(t, &c, m, 1);
    }
}

#else

enum { TILE_CELLS = TILE_MASKS * TILE_PLANES, LEAST_TEAM = 8 };

/* The first line from `line` on that the margins do not know. */
INLINE uint next_unknown(const task *t, uint line) {
    while (line < t->job.lines && line_depth(t, line) < t->job.known) line++;
    return line;
}

/* A lane ANDs its own two words of the chunk. */
INLINE void build_mask(const task *t, uint line, uint row, uint words, WORK word *mask) {
    FOR_LANES(pair, words / 2) {
        ulong2 bits = ~0ul;
        for (uint axis = t->job.size, digits = line, plane; axis-- > 0;)
            if (pop_plane(t, axis, &digits, &plane))
                bits &= ((__global const ulong2 *)plane_words(t, plane, row))[pair];
        ((WORK ulong2 *)mask)[pair] = bits;
    }
}

/* Each team takes a tile of planes from cell `first` on, with its members on neighbouring words.
 * The tallies stay in registers for the whole segment, and then meet in local memory. */
INLINE void count_masks(const task *t, tbn_segment segment, const uint *lines, uint mask_count,
                        teams crew, uint first) {
    WORK word *masks = (WORK word *)t->work;
    WORK uint *sums = (WORK uint *)(masks + TILE_MASKS * CHUNK_WORDS);
    const uint own = first + crew.team * TILE_PLANES;
    tile tallies;
    clear_tile(tallies);
    FOR_LANES(i, crew.count * TILE_CELLS) sums[i] = 0;
    for (uint row = segment.begin; row < segment.end; row += CHUNK_WORDS * WORD_ROWS) {
        const uint words = min(divide_up(segment.end - row, WORD_ROWS), (uint)CHUNK_WORDS);
        UNROLL for (uint m = 0; m < TILE_MASKS; m++) {
            if (m < mask_count) build_mask(t, lines[m], row, words, masks + m * CHUNK_WORDS);
        }
        SYNC();
        if (own <= t->job.plane_count)
            tally_chunk(t, tallies, masks, mask_count, own, row, crew.member, crew.size, words);
        SYNC();
    }
    UNROLL for (uint m = 0; m < TILE_MASKS; m++) {
        UNROLL for (uint p = 0; p < TILE_PLANES; p++) {
            const uint ones = tally_ones(&tallies[m][p]);
            if (ones) atomic_add(&sums[(m * crew.count + crew.team) * TILE_PLANES + p], ones);
        }
    }
    SYNC();
    const uint width = crew.count * TILE_PLANES;
    UNROLL for (uint m = 0; m < TILE_MASKS; m++) {
        FOR_LANES(i, width) {
            const cell count = (cell)sums[m * width + i] << segment.shift;
            add_to_cell(t, lines[m] * t->job.stride + first + i, count);
        }
    }
    SYNC();
}

INLINE void count_segment(const task *t, tbn_segment segment) {
    const uint width = t->job.plane_count + 1;
    const teams crew = form_teams(divide_up(width, TILE_PLANES), LEAST_TEAM);
    for (uint line = next_unknown(t, 0); line < t->job.lines;) {
        uint lines[TILE_MASKS], mask_count = 0;
        UNROLL for (uint m = 0; m < TILE_MASKS; m++) {
            lines[m] = line;
            mask_count += line < t->job.lines;
            line = next_unknown(t, line + 1);
        }
        for (uint first = 0; first < width; first += crew.count * TILE_PLANES)
            count_masks(t, segment, lines, mask_count, crew, first);
    }
}

#endif

STAGE void count_by_planes(const task *restrict t) {
    for (uint s = 0; s < t->launch.segment_count; s++) {
        const tbn_segment segment = task_segment(t, s);
        if (segment.begin < segment.end) count_segment(t, segment);
    }
}

/* Along each base column, the omitted state's cells are "any state" less the other states. */
STAGE void recover_planes(const task *restrict t) {
    exchange_margins(t);
    __global cell_vector *cells = (__global cell_vector *)t->cells;
    const uint size = t->job.lines * t->job.stride / CELL_VECTOR;
    uint inner = t->job.stride / CELL_VECTOR;
    for (uint axis = t->job.size; axis-- > 0;) {
        const tbn_column_layout column = base_column(t, axis);
        const uint block = inner * column.states;
        const teams crew = form_teams(LANES == 1 ? 1 : size / block, 16);
        SYNC();
        for (uint start = crew.team * block; start < size; start += crew.count * block) {
            for (uint i = start + crew.member; i < start + inner; i += crew.size) {
                cell_vector rest = 2 * cells[i + column.omitted * inner];
                for (uint state = 0; state < column.states; state++)
                    rest -= cells[i + state * inner];
                cells[i + column.omitted * inner] = rest;
            }
        }
        inner = block;
    }
}

#endif
