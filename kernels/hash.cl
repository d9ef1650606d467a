/* Counting by hashing, for tables with more cells than rows: only occupied cells exist.
 *
 * The job's lines are the slots of an open-addressed table. A slot is a cell and then the words of
 * its key. A key word is 1 plus the states of as many columns as fit, so 0 marks a word that nobody
 * has claimed. The plan lists, after the base, the column at which each word ends.
 *
 * A row claims a slot's words one by one, and at the first that differs it tries another slot.
 * Words are written once, so rows with equal keys all end in the same slot, and keys of any length
 * need only 32-bit atomics. */
#ifndef TBN_KERNELS_HASH_CL
#define TBN_KERNELS_HASH_CL

#include "keys.cl"

/* A third of the slots stay free, so a row never needs nearly this many tries. If one did, the host
 * would see it missing from the total. */
enum { MOST_TRIES = 1024, HASH_BLOCK_ROWS = LANES == 1 ? 1152 : 2048 };

/* The keys of a block of rows, in working memory: word w of row i is keys[w * rows + i]. */
typedef struct key_block {
    WORK uint *keys, *hashes;
    uint rows;
} key_block;

/* For one hash or a vector of them. Each try mixes the hash again. */
#define MIX(bits)                                                                                  \
    ((bits) *= 0x9e3779b1u, (bits) ^= (bits) >> 15, (bits) *= 0x85ebca6bu, (bits) += 1)

INLINE uint pick(uint hash, uint count) {
    return (ulong)hash * count >> 32;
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
                hashes[v] += keys.vectors[v];
                MIX(hashes[v]);
            }
        }
        WORK key_vector *stored = (WORK key_vector *)block.hashes;
        UNROLL for (uint v = 0; v < KEY_VECTORS; v++) stored[run * KEY_VECTORS + v] = hashes[v];
    }
}

#if LANES == 1

/* The rows of a block that have no slot yet, with their hashes and the slots that they try next. */
typedef struct waiting_rows {
    WORK uint *rows, *hashes, *places;
} waiting_rows;

enum { HASH_ROW_WORDS = 3, SLOTS_AHEAD = 24 };

/* Whether the slot is, or has now become, that of the key. Masks, since a choice compiles to a
 * branch. No other core has this table, so two words can be claimed at once. */
INLINE bool claim_slot(__global uint *slot, WORK const uint *key, position key_step, uint words) {
    if (words == 2) {
        typedef ulong loose_pair __attribute__((aligned(sizeof(uint))));
        const ulong own = upsample(key[key_step], key[0]), before = *(__global loose_pair *)slot;
        return (*(__global loose_pair *)slot = before | (own & -(ulong)(before == 0))) == own;
    }
    uint differs = 0;
    for (uint w = 0; w < words; w++, key += key_step) {
        const uint own = *key, before = slot[w];
        differs |= (slot[w] = before | (own & -(uint)((differs | before) == 0))) ^ own;
    }
    return differs == 0;
}

/* Collisions are too hard to predict, so every waiting row tries one slot, with no branch. Returns
 * how many still wait. The last two arguments are constants in the commonest cases. */
INLINE position try_slots(const task *t, key_block block, waiting_rows waiting, position count,
                          __global const cell *weights, uint words) {
    __global cell *cells = t->cells;
    position left = 0;
    UNROLL_BY(2) for (position j = 0; j < count; j++) {
        const uint i = waiting.rows[j], hash = waiting.hashes[j];
        __global cell *slot = cells + waiting.places[j];
        PREFETCH(cells + waiting.places[j + SLOTS_AHEAD]);
        const bool found =
            claim_slot((__global uint *)(slot + 1), block.keys + i, block.rows, words);
        *slot += (weights ? weights[i] : 1) & -(cell)found;
        waiting.rows[left] = i;
        waiting.hashes[left] = hash;
        left += !found;
    }
    return left;
}

STAGE position try_round(const task *restrict t, key_block block, waiting_rows waiting,
                         position count, uint row) {
    for (position v = 0; v < divide_up(count, 16); v++) {
        key_vector hashes = ((WORK key_vector *)waiting.hashes)[v];
        ((WORK key_vector *)waiting.hashes)[v] = MIX(hashes);
        const key_vector slots = convert_uint16(convert_ulong16(hashes) * t->job.lines >> 32);
        ((WORK key_vector *)waiting.places)[v] = slots * t->job.stride;
    }
    const uint words = t->job.key_words;
    __global const cell *weights = t->launch.weighted ? t->weights + row : 0;
    if (!weights && words == 1) return try_slots(t, block, waiting, count, 0, 1);
    if (!weights && words == 2) return try_slots(t, block, waiting, count, 0, 2);
    return try_slots(t, block, waiting, count, weights, words);
}

INLINE void insert_block(const task *t, key_block block, uint row, uint count) {
    const waiting_rows waiting = {block.hashes + 2 * block.rows, block.hashes,
                                  block.hashes + block.rows};
    position left = t->job.parts == 1 ? count : 0;
    for (uint v = 0; v < divide_up(left, 16); v++)
        ((WORK key_vector *)waiting.rows)[v] =
            16 * v + (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (uint i = 0; t->job.parts > 1 && i < count; i++) {
        const uint hash = block.hashes[i];
        waiting.rows[left] = i;
        waiting.hashes[left] = hash;
        left += pick(hash, t->job.parts) == t->job.part;
    }
    for (uint tries = 0; left > 0 && tries < MOST_TRIES; tries++)
        left = try_round(t, block, waiting, left, row);
}

#else

enum { HASH_ROW_WORDS = 1 };

INLINE bool claim_slot(__global uint *slot, WORK const uint *key, uint key_step, uint words) {
    for (uint w = 0; w < words; w++, key += key_step) {
        const uint before = atomic_cmpxchg(slot + w, 0, *key);
        if (before != 0 && before != *key) return false;
    }
    return true;
}

INLINE void insert_block(const task *t, key_block block, uint row, uint count) {
    FOR_LANES(i, count) {
        uint hash = block.hashes[i];
        if (pick(hash, t->job.parts) != t->job.part) continue;
        for (uint tries = 0; tries < MOST_TRIES; tries++) {
            const uint slot = pick(MIX(hash), t->job.lines) * t->job.stride;
            __global uint *words = (__global uint *)(t->cells + slot + 1);
            if (!claim_slot(words, block.keys + i, block.rows, t->job.key_words)) continue;
            add_to_cell(t, slot, row_weight(t, row + i));
            break;
        }
    }
}

#endif

STAGE void count_by_hash(const task *restrict t) {
    const uint key_words = t->job.key_words;
    const uint fit = WORK_BYTES / sizeof(uint) / (key_words + HASH_ROW_WORDS) / KEY_ROWS * KEY_ROWS;
    const uint rows = min(fit, (uint)HASH_BLOCK_ROWS);
    const key_block block = {(WORK uint *)t->work, (WORK uint *)t->work + key_words * rows, rows};
    for (uint row = t->begin; row < t->end; row += rows) {
        const uint count = min(t->end - row, rows);
        make_block(t, block, row, count);
        SYNC();
        insert_block(t, block, row, count);
        SYNC();
    }
}

#endif
