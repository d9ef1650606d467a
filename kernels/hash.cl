/* Counting by hashing, for tables with more cells than rows: only occupied cells exist.
 *
 * The job's lines are the slots of an open-addressed table, a power of two. A slot is a cell and
 * then the words of its key. A key word is 1 plus the states of as many columns as fit, so 0 marks
 * a word that nobody has claimed. The plan lists, after the base, the column at which each word
 * ends.
 *
 * A row claims a slot's words one by one and moves to the next slot at the first that differs.
 * Words are written once, so rows with equal keys all end in the same slot, and keys of any length
 * need only 32-bit atomics. */
#ifndef TBN_KERNELS_HASH_CL
#define TBN_KERNELS_HASH_CL

#include "task.cl"

enum { HASH_BLOCK_ROWS = 4096 };

/* The keys of a block of rows, in working memory: word w of row i is keys[w * rows + i]. */
typedef struct key_block {
    WORK uint *keys, *hashes;
    uint rows;
} key_block;

INLINE key_vector mix_bits(key_vector bits) {
    bits *= 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca6bu;
    return bits ^ bits >> 16;
}

INLINE bool has_short_keys(const task *t) {
    return LANES == 1 && t->job.key_words == 1 && t->job.parts == 1 && !t->launch.weighted;
}

STAGE void make_block(const task *restrict t, key_block block, uint row, uint count) {
    __global const uint *word_ends = t->plan + t->job.columns + t->job.size;
    FOR_LANES(run, divide_up(count, KEY_ROWS)) {
        key_vector hashes[KEY_VECTORS];
        UNROLL for (uint v = 0; v < KEY_VECTORS; v++) hashes[v] = 0;
        for (uint w = 0; w < t->job.key_words; w++) {
            key_run keys;
            make_keys(t, w ? word_ends[w - 1] : 0, word_ends[w], row + run * KEY_ROWS, &keys);
            WORK key_vector *stored = (WORK key_vector *)(block.keys + w * block.rows);
            UNROLL for (uint v = 0; v < KEY_VECTORS; v++) {
                stored[run * KEY_VECTORS + v] = keys.vectors[v] + 1;
                if (!has_short_keys(t)) hashes[v] = mix_bits(hashes[v] + keys.vectors[v]);
            }
        }
        UNROLL for (uint v = 0; v < KEY_VECTORS;
                    v++)((WORK key_vector *)block.hashes)[run * KEY_VECTORS + v] = hashes[v];
    }
}

/* The hash's low bits choose the slot, and its high bits the part. */
INLINE bool in_part(const task *t, uint hash) {
    return (ulong)hash * t->job.parts >> 32 == t->job.part;
}

/* Whether `slot` is, or has now become, that of the key of the block's row `i`. */
INLINE bool claim_slot(const task *t, key_block block, uint i, __global cell *slot) {
    __global uint *words = (__global uint *)(slot + 1);
    bool same = true;
    for (uint w = 0; w < t->job.key_words; w++, words++) {
        const uint key = block.keys[w * block.rows + i];
#if LANES == 1
        const uint held = *words | (key & -(uint)(same & (*words == 0)));
        *words = held;
        same &= held == key;
#else
        const uint held = atomic_cmpxchg(words, 0, key);
        if (held != 0 && held != key) return false;
#endif
    }
    return same;
}

/* Triangular numbers visit every slot of a power of two, and do not form long runs. */
INLINE uint probe_distance(uint round) {
    return (ulong)round * (round + 1) / 2;
}

/* A full table would drop rows, which the host sees in the total. */
#if LANES == 1

/* A pass of its own: a store whose address waited for a slot would hold up the next slot's load. */
INLINE position drop_zeros(WORK uint *list, position count) {
    position kept = 0;
    UNROLL_BY(4) for (position i = 0; i < count; i++) {
        const uint item = list[i];
        list[kept] = item;
        kept += item != 0;
    }
    return kept;
}

/* Collisions are too hard to predict, so every row tries one slot in each round, with no branch. */
INLINE void insert_block(const task *t, key_block block, uint row, uint count) {
    WORK uint *waiting = block.hashes + block.rows;
    const uint mask = t->job.lines - 1;
    for (uint i = 0; i < count; i++) waiting[i] = in_part(t, block.hashes[i]) ? i + 1 : 0;
    position left = drop_zeros(waiting, count);
    for (uint round = 0; left > 0 && round <= mask; round++) {
        count = left;
        for (uint j = 0; j < count; j++) {
            const uint i = waiting[j] - 1, slot = (block.hashes[i] + probe_distance(round)) & mask;
            const bool found = claim_slot(t, block, i, t->cells + slot * t->job.stride);
            t->cells[slot * t->job.stride] += row_weight(t, row + i) & -(cell)found;
            waiting[j] = found ? 0 : i + 1;
        }
        left = drop_zeros(waiting, count);
    }
}

/* The same for the commonest table: all rows, unweighted, with keys of one word. A slot is then one
 * 64-bit word, and the keys themselves can wait for the next round. */
STAGE void insert_short_keys(__global ulong *restrict slots, uint slot_count, key_block block,
                             position left) {
    WORK uint *restrict keys = block.keys, *restrict places = block.hashes;
    for (uint round = 0; left > 0 && round < slot_count; round++) {
        for (position v = 0; v < divide_up(left, 16); v++) {
            const key_vector hashes = mix_bits(((WORK key_vector *)keys)[v]);
            ((WORK key_vector *)places)[v] = (hashes + probe_distance(round)) & (slot_count - 1);
        }
        const position count = left;
        left = 0;
        UNROLL_BY(4) for (position j = 0; j < count; j++) {
            const uint key = keys[j];
            const ulong empty = (ulong)key << 32, before = slots[places[j]];
            const ulong held = __builtin_unpredictable(before == 0) ? empty : before;
            const bool found = held >> 32 == key;
            slots[places[j]] = held + found;
            keys[left] = key;
            left += !found;
        }
    }
}

#else

INLINE void insert_block(const task *t, key_block block, uint row, uint count) {
    const uint mask = t->job.lines - 1;
    FOR_LANES(i, count) {
        if (!in_part(t, block.hashes[i])) continue;
        for (uint round = 0; round <= mask; round++) {
            const uint slot = ((block.hashes[i] + probe_distance(round)) & mask) * t->job.stride;
            if (!claim_slot(t, block, i, t->cells + slot)) continue;
            add_to_cell(t, slot, row_weight(t, row + i));
            break;
        }
    }
}

#endif

STAGE void count_by_hash(const task *restrict t) {
    const uint key_words = t->job.key_words;
    const uint fit = WORK_BYTES / sizeof(uint) / (key_words + 2) / KEY_ROWS * KEY_ROWS;
    const uint rows = min(fit, (uint)HASH_BLOCK_ROWS);
    const key_block block = {(WORK uint *)t->work, (WORK uint *)t->work + key_words * rows, rows};
    for (uint row = t->begin; row < t->end; row += rows) {
        const uint count = min(t->end - row, rows);
        make_block(t, block, row, count);
        SYNC();
#if LANES == 1
        if (has_short_keys(t)) {
            insert_short_keys((__global ulong *)t->cells, t->job.lines, block, count);
            continue;
        }
#endif
        insert_block(t, block, row, count);
        SYNC();
    }
}

#endif
