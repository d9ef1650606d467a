/* A row's key: the states of some base columns, read as the digits of one number.
 *
 * A column's codes are bytes, or words if it has more than 256 states. Keys are made for a run of
 * rows at once; layouts are padded, so a run may pass the last row. Keys below 2^16 can be short,
 * and a CPU makes those twice as fast. */
#ifndef TBN_KERNELS_KEYS_CL
#define TBN_KERNELS_KEYS_CL

#include "task.cl"

#if LANES > 1
#define KEY_ROWS 4u
#define KEY_LANES 4
#define SHORT_KEY_LANES 4
#elif defined __AVX512F__
#define KEY_ROWS 128u
#define KEY_LANES 16
#define SHORT_KEY_LANES 32
typedef uchar uchar32 __attribute__((ext_vector_type(32)));
typedef ushort ushort32 __attribute__((ext_vector_type(32)));
typedef uint uint32 __attribute__((ext_vector_type(32)));
#define convert_ushort32(vector) __builtin_convertvector(vector, ushort32)
#else
#define KEY_ROWS 64u
#define KEY_LANES 16
#define SHORT_KEY_LANES 16
#endif

#define JOIN(a, b) a##b

/* Defines name##_vector, name##_run, and make_##name##s for the base columns [first, last). */
#define DEFINE_KEYS(name, type, lanes)                                                             \
    typedef JOIN(type, lanes) name##_vector;                                                       \
    typedef union name##_run {                                                                     \
        name##_vector vectors[KEY_ROWS / lanes];                                                   \
        type rows[KEY_ROWS];                                                                       \
    } name##_run;                                                                                  \
                                                                                                   \
    INLINE void make_##name##s(const task *t, uint first, uint last, uint row, name##_run *run) {  \
        name##_vector keys[KEY_ROWS / lanes];                                                      \
        UNROLL for (uint v = 0; v < KEY_ROWS / lanes; v++) keys[v] = 0;                            \
        for (uint axis = first; axis < last; axis++) {                                             \
            const uint states = base_column(t, axis).states;                                       \
            __global const uchar *codes = base_codes(t, axis);                                     \
            if (LIKELY(states <= 256)) {                                                           \
                ADD_DIGITS(type, lanes, (__global const JOIN(uchar, lanes) *)(codes + row));       \
            } else {                                                                               \
                ADD_DIGITS(type, lanes, (__global const JOIN(uint, lanes) *)(codes + 4ul * row));  \
            }                                                                                      \
        }                                                                                          \
        UNROLL for (uint v = 0; v < KEY_ROWS / lanes; v++) run->vectors[v] = keys[v];              \
    }

#define ADD_DIGITS(type, lanes, digits)                                                            \
    UNROLL for (uint v = 0; v < KEY_ROWS / lanes; v++) {                                           \
        keys[v] = keys[v] * (type)states + JOIN(convert_##type, lanes)((digits)[v]);               \
    }

INLINE __global const uchar *base_codes(const task *t, uint axis) {
    return t->codes + base_column(t, axis).unit * t->launch.row_stride;
}

DEFINE_KEYS(key, uint, KEY_LANES)
DEFINE_KEYS(short_key, ushort, SHORT_KEY_LANES)

enum { KEY_VECTORS = KEY_ROWS / KEY_LANES, SHORT_KEY_VECTORS = KEY_ROWS / SHORT_KEY_LANES };

/* 0, 1, ... 2^shift - 1, over and over. */
INLINE short_key_vector turns_of(uint shift) {
    union {
        short_key_vector vector;
        ushort lanes[SHORT_KEY_LANES];
    } turns;
    UNROLL for (uint i = 0; i < SHORT_KEY_LANES; i++) turns.lanes[i] = i;
    return turns.vector & (ushort)((1u << shift) - 1);
}

#endif
