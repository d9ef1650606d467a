/* Counting by hashing, for tables with more cells than rows: only occupied cells exist.
 *
 * The job's cells are the slots of an open-addressed table, a power of two. Their keys follow them:
 * word 0 of every slot, then word 1, and so on. A key word is 1 plus the states of as many columns
 * as fit, so 0 marks a word that nobody has claimed. The plan lists, after the base, the column at
 * which each word ends.
 *
 * A row claims a slot's words one by one and moves to the next slot at the first that differs.
 * Words are written once, so rows with equal keys all end in the same slot, and keys of any length
 * need only 32-bit atomics. */
#ifndef TBN_KERNELS_HASH_CL
#define TBN_KERNELS_HASH_CL

#include "task.cl"

enum { HASH_BLOCK_ROWS = 1024 };

/* The keys of a block of rows, in working memory: word w of row i is keys[w * rows + i]. */
typedef struct key_block {
    WORK uint *keys, *hashes;
    uint rows;
} key_block;

INLINE void make_block(const task *t, key_block block, uint row, uint count) {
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
                const key_vector mixed = (hashes[v] + keys.vectors[v]) * 0x9e3779b1u;
                hashes[v] = (mixed ^ mixed >> 15) * 0x85ebca6bu;
                hashes[v] ^= hashes[v] >> 16;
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
INLINE bool claim_slot(const task *t, key_block block, uint i, uint slot, uint key_words) {
    __global uint *words = (__global uint *)(t->cells + t->job.lines) + slot;
    bool same = true;
    for (uint w = 0; w < key_words; w++, words += t->job.lines) {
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

/* A full table would drop rows, which the host sees in the total. */
#if LANES == 1

/* Collisions are too hard to predict, so every row tries one slot in each round, with no branch. */
INLINE void insert_block(const task *t, key_block block, uint row, uint count,
                         const uint key_words) {
    WORK uint *waiting = block.hashes + block.rows;
    const uint mask = t->job.lines - 1;
    uint left = 0;
    for (uint i = 0; i < count; i++) {
        waiting[left] = i;
        left += in_part(t, block.hashes[i]);
    }
    for (uint round = 0; left > 0 && round <= mask; round++) {
        count = left;
        left = 0;
        for (uint j = 0; j < count; j++) {
            const uint i = waiting[j], slot = (block.hashes[i] + round) & mask;
            const bool found = claim_slot(t, block, i, slot, key_words);
            t->cells[slot] += row_weight(t, row + i) & -(cell)found;
            waiting[left] = i;
            left += !found;
        }
    }
}

#else

INLINE void insert_block(const task *t, key_block block, uint row, uint count, uint key_words) {
    const uint mask = t->job.lines - 1;
    FOR_LANES(i, count) {
        if (!in_part(t, block.hashes[i])) continue;
        for (uint round = 0; round <= mask; round++) {
            const uint slot = (block.hashes[i] + round) & mask;
            if (!claim_slot(t, block, i, slot, key_words)) continue;
            add_to_cell(t, slot, row_weight(t, row + i));
            break;
        }
    }
}

#endif

INLINE void count_by_hash(const task *t) {
    const uint key_words = t->job.key_words;
    const uint fit = WORK_BYTES / sizeof(uint) / (key_words + 2) / KEY_ROWS * KEY_ROWS;
    const uint rows = min(fit, (uint)HASH_BLOCK_ROWS);
    const key_block block = {(WORK uint *)t->work, (WORK uint *)t->work + key_words * rows, rows};
    for (uint row = t->begin; row < t->end; row += rows) {
        const uint count = min(t->end - row, rows);
        make_block(t, block, row, count);
        SYNC();
        if (LANES == 1 && key_words == 1)
            insert_block(t, block, row, count, 1);
        else
            insert_block(t, block, row, count, key_words);
        SYNC();
    }
}

#endif
