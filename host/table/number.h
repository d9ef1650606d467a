/* Numbers as people write them in cells, whatever the process's locale. */
#ifndef TBN_TABLE_NUMBER_H
#define TBN_TABLE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

enum { TBN_NUMBER_SIZE = 32 };

typedef struct tbn_number {
    double value;
    bool marked;      /* it has a point or a comma */
    bool ambiguous;   /* the other decimal mark gives another number: 1,234 or 1.234 */
    bool ornate;      /* it has a unit, or an accountant's sign: (5) or 5- */
    const char *unit; /* a currency before the digits or a unit after them, not NUL-terminated */
    size_t unit_length;
} tbn_number;

/* Reads all of `text` as a finite number, correctly rounded. `decimal` is '.' or ','; the other
 * mark, a space or an apostrophe may group thousands. A whole number with a leading zero, or too
 * large to hold exactly, is a code and not a number. */
bool tbn_number_read(const char *text, char decimal, tbn_number *number);

/* Writes the shortest text that reads back as `value`, and returns `text`. */
char *tbn_number_write(double value, char text[TBN_NUMBER_SIZE]) __attribute__((nonnull));

#endif
