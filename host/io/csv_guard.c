#include "io/csv_guard.h"

#include <string.h>

#include <tallybn/output.h>

#include "table/spelling.h"

static bool is_one_of(char byte, const char *bytes) {
    return byte != '\0' && strchr(bytes, byte);
}

static const char *skip(const char *text, const char *end, const char *bytes) {
    while (text < end && is_one_of(*text, bytes)) text++;
    return text;
}

/* A sign, alone or before the digits and the exponent of a number. */
static bool is_signed_number(const char *text, const char *end) {
    if (!is_one_of(*text, "+-")) return false;
    const char *digits = text + 1;
    text = skip(digits, end, "0123456789.,");
    if (text == digits || end - text < 2 || !is_one_of(*text, "eE")) return text == end;
    return skip(text + 1 + is_one_of(text[1], "+-"), end, "0123456789") == end;
}

/* Text that starts with apostrophes of its own gets one more, so that dropping one is exact. */
static bool needs_guard(const char *text, const char *end) {
    text = skip(text, end, "' \t\r\n");
    return text < end && is_one_of(*text, "=+-@") && !is_signed_number(text, end);
}

bool tbn_csv_has_guard(const char *text, size_t length) {
    return length > 1 && text[0] == '\'' && needs_guard(text, text + length);
}

static void write_field(FILE *stream, const char *text, char separator, bool guarded) {
    const size_t length = strlen(text);
    /* Every usual separator is quoted, since readers and spreadsheets guess which one is in use,
     * and so is what would start a comment. */
    const bool quoted = length == 0 || is_one_of(text[0], " #") || text[length - 1] == ' ' ||
                        strpbrk(text, "\",;|\t\r\n") || strchr(text, separator);
    if (quoted) (void)putc_unlocked('"', stream);
    if (guarded || needs_guard(text, text + length)) (void)putc_unlocked('\'', stream);
    for (; *text; text++) {
        if (*text == '"') (void)putc_unlocked('"', stream);
        (void)putc_unlocked(*text, stream);
    }
    if (quoted) (void)putc_unlocked('"', stream);
}

void tbn_csv_write_field(FILE *stream, const char *text, char separator) {
    write_field(stream, text, separator, false);
}

void tbn_csv_write_label(FILE *stream, const char *label, char separator) {
    write_field(stream, label, separator, tbn_label_needs_guard(label));
}
