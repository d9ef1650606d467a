/* Long memory: a model of one column from dozens or hundreds of earlier steps, whose shape is
 * chosen from the data. docs/memory.md has the method. */
#ifndef TALLYBN_MEMORY_H
#define TALLYBN_MEMORY_H

#include <tallybn/answers.h>
#include <tallybn/model.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tbn_link {
    TBN_LINK_LINEAR = 0,  /* each state's probability is a sum of weights, one for each lag */
    TBN_LINK_GUESS_FORGET /* for right-or-wrong answers: a logistic with a floor and a ceiling */
} tbn_link;

/* The links' names, in the order above and ending with NULL. */
TBN_API const char *const *tbn_link_names(void);

/* The prior covariance of the weights at lags i and j, which count from 0. The filter g_k is the
 * response of (1 - pole/z)^-(order + 1) ((1/z - pole) / (1 - pole/z))^k, scaled so that g_0 has
 * length 1, and a bank has one filter or six. */
typedef enum tbn_memory_kernel {
    TBN_MEMORY_AUTO = 0, /* whichever of those below the marginal likelihood prefers */
    TBN_MEMORY_RIDGE,    /* 1 on the diagonal */
    TBN_MEMORY_DIAGONAL, /* decay^i on the diagonal */
    TBN_MEMORY_TC,       /* decay^max(i, j) */
    TBN_MEMORY_DC,       /* decay^((i + j) / 2) correlation^|i - j| */
    TBN_MEMORY_LAGUERRE, /* the next at order 0 */
    TBN_MEMORY_MEIXNER /* the sum of decay^k g_k(i) g_k(j) over filters with a pole and an order */
} tbn_memory_kernel;

/* The kernels' names, in the order above and ending with NULL. */
TBN_API const char *const *tbn_memory_kernel_names(void);

typedef struct tbn_memory_options {
    size_t size;        /* set by tbn_memory_options_init */
    const char *target; /* the column to predict */
    tbn_strings inputs; /* the columns whose past predicts it; with none, the target's own */
    tbn_link link;
    uint32_t lags; /* the longest; 0 takes 64, or fewer for short sequences or many states */
    tbn_memory_kernel kernel;
    double pole;  /* between 0 and 1; NaN, the default, has it chosen */
    double order; /* above -1; likewise */

    /* For the guess-and-forget link. With an item, other columns count only if they are inputs. */
    const char *item;  /* the column of items or skills; NULL takes one that is named so, if any */
    const char *group; /* NULL, or a column whose value is the same for items that compete */
    const char *right; /* the target's label for a right answer; NULL knows 1, true, yes and such */
    tbn_learners learners;
} tbn_memory_options;

TBN_API void tbn_memory_options_init(tbn_memory_options *options);

/* Checks what can be checked without a table, so that a mistake shows before one is read. */
TBN_API TBN_MUST_CHECK tbn_status tbn_memory_options_check(tbn_context *context,
                                                           const tbn_memory_options *options);

/* What one input adds to a prediction. */
typedef struct tbn_memory_input {
    char *name;
    uint32_t variable;  /* its column among the memory's `variables` */
    uint32_t first_lag; /* 1; or 0 for a value of the same step, which has that one lag */
    uint32_t lag_count;
    double
        scale; /* linear link: its kernel is multiplied by (scale times the noise's deviation)^2 */
    /* Its weight at each lag. Under the linear link, the most that its state there can move a
     * probability. */
    double *curve;
    /* Under the linear link, what is added to each probability, by lag, then the input's state,
     * then the target's. A value that is missing, or lies before its sequence, adds nothing. */
    double *weights;
} tbn_memory_input;

/* The cognitive map: the fit over a grid of two parameters. */
typedef struct tbn_memory_map {
    uint32_t x_count, y_count; /* 0 if there is no map */
    double *x, *y;             /* ascending: pole and order, or guess and forget, by the link */
    double *fit;               /* at [y * x_count + x]; nats below the best point, so at most 0 */
    double best_x, best_y;     /* the best point, which need not lie on the grid */
} tbn_memory_map;

/* A fitted memory. It owns what it points to. A parameter that it does not have is NaN. */
typedef struct tbn_memory {
    tbn_link link;
    tbn_memory_kernel kernel; /* never TBN_MEMORY_AUTO */
    double pole, order, decay, correlation;
    uint32_t filters; /* in a Laguerre or Meixner bank; else 0 */
    double guess, forget;

    tbn_table *variables; /* has no rows; the target is column 0, and the inputs' columns follow */
    tbn_memory_input *inputs;
    uint32_t input_count;
    uint32_t lags; /* the longest of any input */
    /* Under the linear link, each state's probability when nothing is known. With the weights added
     * it is raised to at least `floor` times that, and the results are scaled to add up to 1. */
    double *base;
    double floor;

    size_t rows; /* that it was fitted to */
    /* How those were read: as in tbn_sequences, and the marks of a missing cell, one a line. Each
     * text is NULL if there was nothing to say. */
    char *time, *id, *step, *missing_marks;
    bool events;
    /* For each tbn_memory_kernel, how far its penalised marginal likelihood lies below the chosen
     * one's, in nats; NaN for a kernel that was not tried, as one is not if it could not win. */
    double kernel_fits[7];
    tbn_memory_map map;
    tbn_answers *answers; /* NULL under the linear link */
} tbn_memory;

/* As tbn_table_read, for the columns that `options` names. `reading` says how they are ordered. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_read_to_remember(tbn_context *context, const char *path,
                                                             const tbn_read_options *reading,
                                                             const tbn_memory_options *options,
                                                             tbn_table **table);

/* Fits a memory to a table that has sequences. Every step whose target is known counts, however
 * little precedes it. Cost, for the linear link: one batch of two-way tables, and then tuning that
 * does not depend on the rows. The guess-and-forget link takes some 200 passes over the rows, on
 * the host, and its `device` may be NULL. */
TBN_API TBN_MUST_CHECK tbn_status tbn_memory_fit(tbn_context *context, tbn_device *device,
                                                 const tbn_table *table,
                                                 const tbn_memory_options *options,
                                                 tbn_memory **memory);
TBN_API void tbn_memory_destroy(tbn_memory *memory);

/* Each step's target, predicted from the steps before it. */
typedef struct tbn_memory_prediction {
    size_t row_count;
    uint32_t state_count;
    double *probabilities; /* `state_count` for each row, in the table's order */
    size_t scored_rows;    /* those whose target is known; with none, the two below are NaN */
    double log_loss;       /* nats a step */
    double auc;            /* the area under the ROC curve; NaN unless the target has two states */
} tbn_memory_prediction;

/* As tbn_table_read, for the columns of a memory, which are binned at its cut points. The rows are
 * ordered as those of the fit were, unless `reading` says otherwise; an `id` of "" is one series.
 */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_read_for_memory(tbn_context *context, const char *path,
                                                            const tbn_read_options *reading,
                                                            const tbn_memory *memory,
                                                            tbn_table **table);

/* Predicts every row of a table that has sequences. Columns and states are matched by name.
 * Where an input of the same step is missing, the subject's last known value stands in. */
TBN_API TBN_MUST_CHECK tbn_status tbn_memory_predict(tbn_context *context, const tbn_memory *memory,
                                                     const tbn_table *table,
                                                     tbn_memory_prediction **prediction);
TBN_API void tbn_memory_prediction_destroy(tbn_memory_prediction *prediction);

/* Writes a prediction as CSV, in the order of the file that `table` was read from: the target, and
 * then each state's probability. The caller checks the stream for errors. */
TBN_API TBN_MUST_CHECK tbn_status
tbn_memory_prediction_write(tbn_context *context, const tbn_memory *memory, const tbn_table *table,
                            const tbn_memory_prediction *prediction, FILE *stream);

/* The memory that stands in for a node's table after the first step of a dynamic model, or NULL. It
 * lives as long as the model. */
TBN_API const tbn_memory *tbn_model_memory(const tbn_model *model, uint32_t node);

/* ---- Files ---- */

/* Fails unless a memory can be written in this format, so that it shows before any long work. */
TBN_API TBN_MUST_CHECK tbn_status tbn_memory_format_check(tbn_context *context, tbn_format format);

/* Writes a memory to a stream, which the caller checks for errors. */
TBN_API TBN_MUST_CHECK tbn_status tbn_memory_write(tbn_context *context, const tbn_memory *memory,
                                                   tbn_format format, FILE *stream);

/* Reads one that was written as JSON, gzipped or not. The path "-" is standard input. */
TBN_API TBN_MUST_CHECK tbn_status tbn_memory_read(tbn_context *context, const char *path,
                                                  tbn_memory **memory);

#ifdef __cplusplus
}
#endif
#endif
