/* Users' text in XML, SVG and HTML. */
#ifndef TBN_IO_MARKUP_H
#define TBN_IO_MARKUP_H

#include <stdio.h>

/* Writes UTF-8 as an element's content. A character that XML forbids becomes U+FFFD. */
void tbn_markup_write_text(FILE *stream, const char *text);

#endif
