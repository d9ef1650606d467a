#include "io/json.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>

#include "base/decimal.h"

void tbn_json_write_text(tbn_json_faults *faults, FILE *stream, const char *before,
                         const char *text) {
    fputs(before, stream);
    errno = 0;
    json_t *string = json_string(text);
    if (!string) faults->bad_text = text;
    if ((!string || json_dumpf(string, stream, JSON_ENCODE_ANY) != 0) && errno == ENOMEM)
        faults->out_of_memory = true;
    json_decref(string);
}

tbn_status tbn_json_check(tbn_context *context, const tbn_json_faults *faults) {
    if (faults->out_of_memory) return TBN_NO_MEMORY(context);
    if (!faults->bad_text) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "the text \"%s\" is not UTF-8", faults->bad_text);
}

void tbn_json_write_number(FILE *stream, const char *before, double value) {
    fprintf(stream, "%s%s", before, isfinite(value) ? tbn_decimal_of(value).text : "null");
}

void tbn_json_write_numbers(FILE *stream, const double *values, size_t count) {
    putc('[', stream);
    for (size_t i = 0; i < count; i++) tbn_json_write_number(stream, i ? ", " : "", values[i]);
    putc(']', stream);
}
