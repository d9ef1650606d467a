/* tallybn audit */
#include "cli/dynamic.h"

#include <math.h>

/* Unless --score names one, the score is the model's, but for the options that flags give. */
static tbn_status inherit_score(tbn_cli *cli, tbn_score_options *options) {
    if (tbn_flag_given(cli, "score")) return TBN_OK;
    const tbn_score_options given = *options;
    TBN_TRY(tbn_model_lend_score(cli->context, cli->network, tbn_flag_given(cli, "prior-network"),
                                 options));
    if (tbn_flag_given(cli, "ess")) options->ess = given.ess;
    if (tbn_flag_given(cli, "penalty")) options->penalty = given.penalty;
    if (tbn_flag_given(cli, "gamma")) options->gamma = given.gamma;
    if (tbn_flag_given(cli, "confidence")) options->confidence = given.confidence;
    if (tbn_flag_given(cli, "pseudo-count")) options->pseudo_count = given.pseudo_count;
    return tbn_score_options_check(cli->context, options);
}

static void print_audit(FILE *stream, const tbn_audit *audit, const char *score) {
    const size_t count = tbn_graph_arc_count(audit->graph);
    size_t flagged = 0;
    if (audit->initial) {
        fputs("Initial network\n", stream);
        print_audit(stream, audit->initial, score);
        fputs("\nTransition network\n", stream);
    }
    if (count) fprintf(stream, "%14s %10s %9s  arc\n", "gain", "cmi", "p-value");
    for (size_t i = 0; i < count; i++) {
        const tbn_arc_audit *arc = &audit->arcs[i];
        fprintf(stream, "%14.3f %10.6f %9.2g  ", tbn_unsigned_zero(arc->gain, 3),
                arc->dependence.information, arc->dependence.p_value);
        tbn_cli_print_arc(stream, audit->graph, tbn_graph_arcs(audit->graph)[i]);
        fputs(arc->flagged ? "  (flagged: it gains with no information)\n" : "\n", stream);
        flagged += arc->flagged;
    }
    fprintf(stream, "%s%zu arcs, %zu flagged, %zu rows\n%s %.6f\n", count ? "\n" : "", count,
            flagged, audit->rows, score, tbn_unsigned_zero(audit->score, 6));
    if (isnan(audit->divergence))
        fputs("no divergence: the table has interventions, gaps or too many columns\n", stream);
    else
        fprintf(stream, "divergence of the data from the graph: %.6f nats a row\n",
                tbn_unsigned_zero(audit->divergence, 6));
    if (!isnan(audit->model_divergence))
        fprintf(stream, "and from the model's own tables: %.6f\n",
                tbn_unsigned_zero(audit->model_divergence, 6));
    if (audit->initial) tbn_cli_print_time_adds(stream, audit);
}

/* NULL when out of memory. */
static json_t *describe(const tbn_audit *audit) {
    return json_pack("{s:o, s:o, s:I, s:o, s:o}", "arcs", tbn_cli_audited_arcs(audit), "score",
                     tbn_cli_number(audit->score), "rows", (json_int_t)audit->rows, "divergence",
                     tbn_cli_number(audit->divergence), "model_divergence",
                     tbn_cli_number(audit->model_divergence));
}

static tbn_status report_audit(tbn_cli *cli, const tbn_audit *audit, const char *score) {
    json_t *fields = describe(audit);
    const int failed = json_object_update(cli->report, fields);
    json_decref(fields);
    if (failed) return tbn_cli_no_memory(cli);
    TBN_TRY(tbn_cli_report(cli, "{s:s}", "score_name", score));
    if (!audit->initial) return TBN_OK;
    return tbn_cli_report(cli, "{s:o, s:o}", "initial", describe(audit->initial), "time_adds",
                          tbn_cli_time_adds(audit));
}

static tbn_status audit(tbn_cli *cli, const tbn_score_options *scoring) {
    tbn_status status;
    const tbn_learn_options options = tbn_cli_network_options(cli, scoring);
    tbn_audit *result = NULL;
    FILE *stream;
    tbn_interrupt_defer();
    TBN_TRY_GOTO(
        tbn_model_audit(cli->context, cli->device, cli->table, cli->network, &options, &result));
    TBN_TRY_GOTO(tbn_cli_text_stream(cli, &stream));
    if (stream) print_audit(stream, result, scoring->name);
    if (cli->json) status = report_audit(cli, result, scoring->name);
done:
    tbn_audit_destroy(result);
    return status;
}

static tbn_status run(tbn_cli *cli) {
    TBN_TRY(
        tbn_cli_check_inputs(cli, cli->operands[0], cli->operands[1], "the model and the table"));
    tbn_score_options scoring;
    tbn_read_options reading;
    TBN_TRY(tbn_cli_score_options(cli, &scoring));
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    reading.tidy = true;
    TBN_TRY(tbn_cli_open_device(cli));
    TBN_TRY(tbn_model_read(cli->context, cli->operands[0], &cli->network));
    TBN_TRY(inherit_score(cli, &scoring));
    TBN_TRY(tbn_cli_read_prior(cli, &scoring));
    TBN_TRY(tbn_cli_read_table(cli, cli->operands[1], &reading));
    return audit(cli, &scoring);
}

const tbn_command tbn_audit_command = {
    .name = "audit",
    .summary = "say how far a table supports each arc",
    .usage = "MODEL DATA",
    .description = "Gives each arc's score gain, and the mutual information of its ends given the "
                   "child's other parents. An arc is flagged if the score rewards it although that "
                   "information is exactly 0. Also gives the divergence of the data from the "
                   "network. Without --score, the score is the one that made the model, if any.",
    .examples = "tallybn audit model.json survey.csv\n"
                "tallybn audit '[age][income|age]' survey.csv --score bdeu --json",
    .min_operands = 2,
    .max_operands = 2,
    .groups = {&tbn_intervention_flags, &tbn_score_flags, &tbn_prior_flags, &tbn_table_flags,
               &tbn_time_flags, &tbn_device_flags, &tbn_output_flags},
    .run = run,
};
