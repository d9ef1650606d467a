#include "table/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "table/number.h"

enum { LIST_SIZE = 120, LISTED_CUTS = 9, NAME_SIZE = 40 };

typedef struct line {
    char text[3072];
    size_t size;
} line;

TBN_PRINTF(2) static void put(line *out, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(out->text + out->size, sizeof out->text - out->size, format, values);
    va_end(values);
    out->size += strlen(out->text + out->size);
}

/* On one line, and cut short between two characters. */
static void put_short(line *out, const char *text, size_t most) {
    size_t length = strcspn(text, "\r\n");
    if (length > most)
        for (length = most; (text[length] & 0xc0) == 0x80;) length--;
    put(out, "%.*s%s", (int)length, text, text[length] ? "..." : "");
}

static tbn_status note_bins(tbn_context *context, tbn_table *table, const tbn_encoder *encoder) {
    const tbn_table_column *column = &encoder->column;
    const uint32_t bins = column->state_count;
    line out = {.size = 0};
    put(&out, "%u bin%s", bins, bins == 1 ? "" : "s");
    if (bins < encoder->options->bins)
        put(&out, ", not %u, as values repeat", encoder->options->bins);
    for (uint32_t cut = 0; cut + 1 < bins && bins <= LISTED_CUTS + 1; cut++) {
        char number[TBN_NUMBER_SIZE];
        put(&out, "%s %s", cut ? "," : "; cut at", tbn_number_write(column->cuts[cut], number));
    }
    return tbn_table_add_note(context, table, TBN_NOTE_BINNED, column->name, "%s", out.text);
}

tbn_status tbn_table_note_column(tbn_context *context, tbn_table *table,
                                 const tbn_encoder *encoder) {
    const tbn_table_column *column = &encoder->column;
    if (encoder->left_out)
        return tbn_table_add_note(context, table, TBN_NOTE_LEFT_OUT, column->name, "left out (%s)",
                                  encoder->left_out);
    if (column->cuts && !(encoder->declaration && encoder->declaration->cuts))
        TBN_TRY(note_bins(context, table, encoder));
    if (encoder->merged)
        TBN_TRY(tbn_table_add_note(context, table, TBN_NOTE_MERGED, column->name,
                                   "%s are one state", encoder->merged));
    const size_t gaps = tbn_column_gap_count(column, table->row_count);
    if (gaps == 0 || encoder->column.regimes) return TBN_OK;
    return tbn_table_add_note(context, table, TBN_NOTE_MISSING, column->name, "%zu missing", gaps);
}

/* What the notice says of one note, after its column's name. */
static void put_detail(line *out, const tbn_note *note) {
    const char *text = note->text;
    const char *fewer = strstr(text, ", not ");
    if (note->kind == TBN_NOTE_LEFT_OUT) {
        put(out, " %s", strchr(text, '('));
    } else if (note->kind == TBN_NOTE_BINNED) {
        if (fewer) put(out, " (%.*s)", (int)strcspn(text, ";"), text);
    } else {
        put(out, " (");
        if (note->kind == TBN_NOTE_MISSING)
            put(out, "%.*s", (int)strcspn(text, " "), text);
        else
            put_short(out, text, 2 * NAME_SIZE);
        put(out, ")");
    }
}

void tbn_table_notice(tbn_context *context, const tbn_table *table, size_t title_lines) {
    static const char *const titles[] = {[TBN_NOTE_LEFT_OUT] = "left out",
                                         [TBN_NOTE_BINNED] = "binned",
                                         [TBN_NOTE_MERGED] = "merged in",
                                         [TBN_NOTE_MISSING] = "missing cells in",
                                         [TBN_NOTE_WEIGHTS] = "rows weighted by"};
    line out = {.size = 0};
    if (title_lines > 0)
        put(&out, "passed over %zu line%s of title", title_lines, title_lines == 1 ? "" : "s");
    for (tbn_note_kind kind = 0; kind < TBN_COUNT_OF(titles); kind++) {
        const size_t start = out.size;
        size_t count = 0, unlisted = 0;
        for (size_t at = 0; at < table->note_count; at++) {
            const tbn_note *note = &table->notes[at];
            if (note->kind != kind) continue;
            if (out.size > start + LIST_SIZE) {
                unlisted++;
                continue;
            }
            if (++count == 1) put(&out, "%s%s", out.size ? "; " : "", titles[kind]);
            put(&out, count == 1 ? " " : ", ");
            put_short(&out, note->column, NAME_SIZE);
            put_detail(&out, note);
        }
        if (unlisted > 0) put(&out, " and %zu more", unlisted);
        if (count > 0 && kind == TBN_NOTE_LEFT_OUT) put(&out, ", which --keep would keep");
    }
    if (out.size > 0) tbn_notice(context, "%s", out.text);
}
