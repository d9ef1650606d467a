/* The HTML page of a memory that stands alone. It needs no script. */
#include "base/decimal.h"
#include "io/markup.h"
#include "io/memory_picture.h"
#include "table/table.h"

enum { MOST_LEARNERS = 300 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<style>\n"
    "body { max-width: 900px; margin: 0 auto; padding: 8px 20px 32px; color: #1c2733;\n"
    "  font: 14px/1.45 system-ui, Helvetica, Arial, sans-serif; overflow-wrap: anywhere; }\n"
    "h1 { font-size: 18px; } h2 { font-size: 15px; margin-top: 24px; }\n"
    ".plot { max-width: 100%; height: auto; }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums; }\n"
    "th, td { padding: 3px 12px; border-bottom: 1px solid #dde3ea; text-align: right; }\n"
    "th { color: #5c6b7a; } tr > :first-child { padding-left: 0; text-align: left; }\n"
    "em { color: #c2601b; }\n</style>\n";

static void write_title(const tbn_memory *memory, const char *tag, FILE *stream) {
    fprintf(stream, "<%s>Memory of ", tag);
    tbn_markup_write_text(stream, memory->variables->columns[0].name);
    fprintf(stream, "</%s>\n", tag);
}

static void start_row(const char *name, FILE *stream) {
    fputs("\n<tr><td>", stream);
    tbn_markup_write_text(stream, name);
}

static void write_estimate(const tbn_estimate *estimate, FILE *stream) {
    fprintf(stream, "<td>%s<td>", tbn_decimal_rounded(estimate->value, 3).text);
    if (estimate->low < estimate->high)
        fprintf(stream, "%s to %s", tbn_decimal_rounded(estimate->low, 3).text,
                tbn_decimal_rounded(estimate->high, 3).text);
}

static void write_answers(const tbn_answers *answers, FILE *stream) {
    fputs("<h2>Parameters</h2>\n<p>The chance of a right answer lies between guess and 1 &minus; "
          "forget. Between them it is a logistic of the weighted practice.</p>\n"
          "<table><tr><th><th>estimate<th>95% interval<th>",
          stream);
    for (uint32_t i = 0; i < answers->parameter_count; i++) {
        const tbn_answer_parameter *parameter = &answers->parameters[i];
        if (!parameter->fitted) continue;
        start_row(parameter->name, stream);
        write_estimate(&parameter->estimate, stream);
        fputs(parameter->estimate.identified ? "<td>" : "<td><em>not identified</em>", stream);
    }
    fputs("</table>\n", stream);
    if (!answers->learner_count) return;
    fputs("<h2>Learners</h2>\n<table><tr><th><th>answers<th>guess<th>95% interval<th>forget"
          "<th>95% interval",
          stream);
    for (uint32_t i = 0; i < answers->learner_count && i < MOST_LEARNERS; i++) {
        start_row(answers->learners[i].name, stream);
        fprintf(stream, "<td>%zu", answers->learners[i].answers);
        write_estimate(&answers->learners[i].guess, stream);
        write_estimate(&answers->learners[i].forget, stream);
    }
    fputs("</table>\n", stream);
    if (answers->learner_count > MOST_LEARNERS)
        fprintf(stream, "<p>These are the first %d of %u. The JSON file has them all.</p>\n",
                MOST_LEARNERS, answers->learner_count);
}

void tbn_memory_write_page(const tbn_memory *memory, FILE *stream) {
    fputs(head, stream);
    write_title(memory, "title", stream);
    write_title(memory, "h1", stream);
    fprintf(stream,
            "<p>Fitted to %zu rows, looking %u steps back. The first plot shows how much an input "
            "counts at each distance in the past.%s</p>\n",
            memory->rows, memory->lags,
            memory->map.x_count ? " The map shows how well other values of two parameters would "
                                  "fit; those within 3 nats of the best are plausible."
                                : "");
    tbn_memory_draw(memory, 0, stream);
    if (memory->answers) write_answers(memory->answers, stream);
    fputs("</html>\n", stream);
}
