/* The log-likelihood of a view's rows, from the counts of each family. */
#include "base/elementary.h"
#include "base/memory.h"
#include "model/model.h"

typedef struct reckoner {
    const tbn_model *model;
    uint32_t first;
    double *likelihoods;
} reckoner;

double tbn_cells_likelihood(const tbn_model *model, uint32_t node, const tbn_cells *cells) {
    double sum = 0;
    for (size_t cell = 0; cell < cells->count; cell++) {
        const uint32_t *states = cells->states + cell * cells->size;
        const double *row = tbn_model_distribution(model, node, states);
        sum += cells->weights[cell] * tbn_log(row[states[cells->size - 1]]);
    }
    return sum;
}

static tbn_status add_family(void *data, size_t index, const tbn_cells *cells) {
    const reckoner *job = data;
    const uint32_t node = job->first + (uint32_t)index;
    job->likelihoods[node] = tbn_cells_likelihood(job->model, node, cells);
    return TBN_OK;
}

tbn_status tbn_model_likelihoods(tbn_context *context, const tbn_model *model, tbn_model_part part,
                                 tbn_view *view, double *likelihoods) {
    reckoner job = {.model = model, .first = part.first};
    job.likelihoods = likelihoods;
    return tbn_count_families(context, model->graph, part, view, add_family, &job);
}
