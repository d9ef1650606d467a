/* A known answer for a drawing program that was just built: a hidden node with two children. */
#include "count/drawing.h"
#include "infer/drawer.h"

enum { CELLS = 64 };

/* What every device must give, to the bit: -1.749 and 0.133. The exact evidence is -1.715, and
 * the posterior 0.125. */
#define BOUND (-0x1.bfdb24545cffp+0)
#define COUNT 0x1.11342f48p-3

static tbn_status run(tbn_drawer *drawer, bool *passed) {
    static const double prior[] = {0.25, 0.75}, given[2][2] = {{0.9, 0.1}, {0.3, 0.7}};
    tbn_drawer_set_row(drawer, 0, 0, prior);
    for (uint32_t i = 0; i < 4; i++) tbn_drawer_set_row(drawer, 1 + i / 2, i % 2, given[i % 2]);
    const uint32_t row = 0;
    double counts[CELLS] = {0}, bound, variance;
    tbn_draws draws = {&row, 1, 300, 2, 0.25, .seed = 1, .refit = true, .counts = counts};
    TBN_TRY(tbn_drawer_run(drawer, &draws));
    draws.refit = false;
    draws.counts = NULL;
    draws.own_q = true;
    draws.round = 1;
    draws.bounds = &bound;
    draws.variances = &variance;
    draws.kept = 2;
    TBN_TRY(tbn_drawer_run(drawer, &draws));
    *passed = bound == BOUND && counts[tbn_drawer_plan(drawer)->tables[1].rows[0]] == COUNT;
    return TBN_OK;
}

tbn_status tbn_drawer_trial(tbn_context *context, tbn_device *device) {
    static const char *const names[] = {"hidden", "first", "second"};
    static const int32_t codes[] = {-1, 0, 1};
    static const tbn_arc arcs[] = {{0, 1}, {0, 2}};
    tbn_column columns[3];
    for (size_t i = 0; i < 3; i++) columns[i] = (tbn_column){names[i], &codes[i], 2, NULL};
    tbn_table *table = NULL;
    tbn_graph *graph = NULL;
    tbn_drawer *drawer = NULL;
    tbn_status status;
    bool passed = false;
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_SETUP);
    device->drawing.approved = true; /* so that this drawer is not tried in turn */
    TBN_TRY_GOTO(tbn_table_create(context, columns, 3, 1, NULL, &table));
    TBN_TRY_GOTO(tbn_graph_create(context, names, 3, arcs, 2, &graph));
    TBN_TRY_GOTO(tbn_drawer_create(context, device, graph, table, &drawer));
    TBN_TRY_GOTO(run(drawer, &passed));
    if (!passed)
        status = TBN_FAIL(context, TBN_ERROR_DEVICE, "%s fails the self-test of the drawing kernel",
                          device->driver.info.name);
done:
    device->drawing.approved = passed;
    if (passed && !device->drawing.program.cached) tbn_program_save(&device->drawing.program);
    tbn_drawer_destroy(drawer);
    tbn_graph_destroy(graph);
    tbn_table_destroy(table);
    tbn_enter_phase(context, phase);
    return status;
}
