#include "io/markup.h"

#include <stdbool.h>

void tbn_markup_write_text(FILE *stream, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool is_control = *at < ' ' && *at != '\t' && *at != '\n' && *at != '\r';
        const bool is_noncharacter = at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe;
        if (is_control || is_noncharacter) {
            fputs("&#xfffd;", stream);
            if (is_noncharacter) at += 2;
            continue;
        }
        switch (*at) {
        case '<': fputs("&lt;", stream); break;
        case '>': fputs("&gt;", stream); break;
        case '&': fputs("&amp;", stream); break;
        default: putc(*at, stream);
        }
    }
}
