/* The two networks of a table in time, each as the nodes and rows of a job. */
#ifndef TBN_LEARN_SLICE_H
#define TBN_LEARN_SLICE_H

#include "learn/job.h"

/* The first nodes are the variables. In a transition, the static ones are given, and so are the
 * nodes that follow: the past of the others, lag by lag. */
typedef struct tbn_slice {
    tbn_context *context;
    const tbn_table *table;
    uint32_t lags; /* 0 for the initial network */
    uint32_t width;
    bool *is_static; /* for each of the table's columns */
    tbn_job_nodes nodes;
    tbn_job_rows rows;
    double discount; /* see tbn_slice_discount */
} tbn_slice;

/* `interventions` is NULL, or a column that is no variable. `network` is NULL, or may say that a
 * column changes although it does not in this table. Release the slice even if this fails. */
TBN_MUST_CHECK tbn_status tbn_slice_init(tbn_context *context, const tbn_table *table,
                                         const char *interventions, const tbn_model *network,
                                         uint32_t lags, tbn_slice *slice);
void tbn_slice_release(tbn_slice *slice);

/* How far back a name lies: 0 for NULL and for a column's own name. */
uint32_t tbn_name_lag(const tbn_table *table, const char *name);

/* The longest lag from which a graph has an arc. */
uint32_t tbn_graph_lag(const tbn_table *table, const tbn_graph *graph);

/* Copies a graph without what belongs to the other network alone or lies too far back. */
TBN_MUST_CHECK tbn_status tbn_slice_graph(const tbn_slice *slice, const tbn_graph *source,
                                          tbn_graph **graph);

/* Makes the slice's job, with the knowledge that bears on it. In the initial network, nothing that
 * changes may lead to what is static. The slice must outlive the job. */
TBN_MUST_CHECK tbn_status tbn_slice_job(const tbn_slice *slice, tbn_device *device,
                                        const tbn_knowledge *knowledge, tbn_job **job);

/* Attaches the initial network to the slice's transition network, as tbn_model_make_dynamic does.
 */
TBN_MUST_CHECK tbn_status tbn_slice_join(const tbn_slice *slice, tbn_model *model,
                                         tbn_model *initial);

#endif
