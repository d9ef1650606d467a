#include "cli/number.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { DIGITS = 17, FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

__extension__ typedef unsigned __int128 uint128;

/* clang-format off */
static const uint64_t powers_of_ten[DIGITS] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000,
    100000000000, 1000000000000, 10000000000000, 100000000000000, 1000000000000000,
    10000000000000000};
/* clang-format on */

/* `magnitude` * 10^decimals, exactly rounded, ties to even. The product is below 2^107. */
static uint64_t scale(double magnitude, size_t decimals) {
    uint64_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    const uint64_t one = UINT64_C(1) << FRACTION_BITS;
    const unsigned shift = EXPONENT_BIAS + FRACTION_BITS - (unsigned)(bits >> FRACTION_BITS);
    const uint128 product = (uint128)(one | (bits & (one - 1))) * powers_of_ten[decimals];
    const uint64_t odd = (uint64_t)(product >> shift) & 1;
    return (uint64_t)((product + (UINT64_C(1) << (shift - 1)) - 1 + odd) >> shift);
}

/* Divides in halves, so that the divisions do not wait for each other. */
static void write_eight_digits(char *text, uint32_t value) {
    const uint32_t high = value / 10000, low = value % 10000;
    const uint32_t pairs[] = {high / 100, high % 100, low / 100, low % 100};
    for (size_t i = 0; i < 4; i++) {
        text[2 * i] = (char)('0' + pairs[i] / 10);
        text[2 * i + 1] = (char)('0' + pairs[i] % 10);
    }
}

void tbn_print_number(FILE *stream, double value) {
    const double magnitude = fabs(value);
    if (!(magnitude >= 1 && magnitude < 1e15)) {
        fprintf(stream, "%.17g", value);
        return;
    }

    size_t whole_digits = 1;
    while ((uint64_t)magnitude >= powers_of_ten[whole_digits]) whole_digits++;
    const uint64_t scaled = scale(magnitude, DIGITS - whole_digits);
    char digits[2 * DIGITS] = {(char)('0' + scaled / powers_of_ten[16])};
    write_eight_digits(digits + 1, (uint32_t)(scaled / powers_of_ten[8] % powers_of_ten[8]));
    write_eight_digits(digits + 9, (uint32_t)(scaled % powers_of_ten[8]));

    /* Copies of a fixed size are the fast ones. */
    char text[2 * DIGITS + 2] = "-";
    char *start = text + (value < 0);
    memcpy(start, digits, DIGITS);
    start[whole_digits] = '.';
    memcpy(start + whole_digits + 1, digits + whole_digits, DIGITS);
    char *end = start + DIGITS + 1;
    while (end[-1] == '0') end--;
    fwrite_unlocked(text, 1, (size_t)(end - text) - (end[-1] == '.'), stream);
}
