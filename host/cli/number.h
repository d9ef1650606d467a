/* Doubles as text, for output of millions of lines. */
#ifndef TBN_CLI_NUMBER_H
#define TBN_CLI_NUMBER_H

#include <stdio.h>

/* Prints what printf's "%.17g" does, which reads back as the same bits, several times faster. */
void tbn_print_number(FILE *stream, double value);

#endif
