/* Filling in the missing cells of a table. docs/tables.md has the rules. */
#ifndef TALLYBN_FILL_H
#define TALLYBN_FILL_H

#include <tallybn/model.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_fill_options {
    size_t size; /* set by tbn_fill_options_init */
    bool draw;   /* draw each row's cells, in place of taking their likeliest combination */
    uint64_t seed;
} tbn_fill_options;

TBN_API void tbn_fill_options_init(tbn_fill_options *options);

/* Reads a table as for learning, or for the states of `model` unless that is NULL. The table also
 * remembers where its cells were, and a file's whole text. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_read_to_fill(tbn_context *context, const char *path,
                                                         const tbn_read_options *options,
                                                         const tbn_model *model, tbn_table **table);

/* A value for each gap, in the order of the source's rows and then of its columns. */
typedef struct tbn_filling {
    size_t count;
    int64_t *rows;     /* from 0, as they were before any sorting; for a frame, the frame's own */
    uint32_t *columns; /* of the table */
    uint32_t *states;
    /* A row whose cell in that column can be copied, or -1 if none has the state. Among binned
     * numbers it has the bin's median or, with `draw`, any of the bin's values. */
    int64_t *donors;
    double *numbers; /* with no donor, a number within the bin; else NaN */
} tbn_filling;

/* Chooses values under a model that the table was read for. With `model` NULL it learns one,
 * and only then needs `device`. Gaps beside cells that the model rules out stay open, with a
 * notice. `options` may be NULL. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_fill(tbn_context *context, tbn_device *device,
                                                 const tbn_table *table, const tbn_model *model,
                                                 const tbn_fill_options *options,
                                                 tbn_filling **filling);
TBN_API void tbn_filling_destroy(tbn_filling *filling);

/* Writes the file that tbn_table_read_to_fill read, byte for byte but for the filled cells. The
 * caller checks the stream for errors. */
TBN_API TBN_MUST_CHECK tbn_status tbn_filling_write(tbn_context *context, const tbn_table *table,
                                                    const tbn_filling *filling, FILE *stream);

#ifdef __cplusplus
}
#endif
#endif
