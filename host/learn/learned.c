/* Frees the results of learning and of auditing. */
#include <stdlib.h>

#include <tallybn/audit.h>
#include <tallybn/learn.h>

void tbn_audit_destroy(tbn_audit *audit) {
    if (!audit) return;
    tbn_audit_destroy(audit->initial);
    tbn_graph_destroy(audit->graph);
    free(audit->arcs);
    free(audit->nodes);
    free(audit);
}

void tbn_learned_destroy(tbn_learned *learned) {
    if (!learned) return;
    tbn_model_destroy(learned->model);
    tbn_graph_destroy(learned->graph);
    free(learned->reversible);
    free(learned->node_scores);
    free(learned->strengths);
    tbn_learned_destroy(learned->initial);
    tbn_audit_destroy(learned->audit);
    free(learned->lag_scores);
    free(learned->memory_trials);
    free(learned);
}
