#include "base/decimal.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tallybn/output.h>

#include "base/memory.h"

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023, MAX_FIVES = 31, ROOM = 48 };

__extension__ typedef unsigned __int128 wide;

/* clang-format off */
static const uint64_t TENS[TBN_ALL_DIGITS + 1] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000,
    100000000000, 1000000000000, 10000000000000, 100000000000000, 1000000000000000,
    10000000000000000, 100000000000000000};
/* clang-format on */

/* Returns the thread's locale, for leave_locale. The C locale is built in, so this is cheap. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_locale(locale_t before) {
    const locale_t left = uselocale(before);
    if (left != before) freelocale(left);
}

/* A positive number as `count` digits, the first of which stands for 10^exponent. */
typedef struct rounding {
    uint64_t digits;
    int count, exponent;
    bool reads_back; /* as the same double */
} rounding;

static uint64_t five_to(int power) {
    return TENS[power] >> power;
}

/* Rounds exactly, ties to even, if 128 bits suffice: m 2^e 10^k is m 5^k shifted. */
static inline bool round_exactly(double magnitude, int count, rounding *result) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    const uint64_t one = UINT64_C(1) << FRACTION_BITS, mantissa = one | (bits & (one - 1));
    const int binary = (int)(bits >> FRACTION_BITS) - EXPONENT_BIAS;
    /* The first guess is floor(binary log10 2), which may be one too low. */
    for (int exponent = binary * 78913 >> 18;; exponent++) {
        const int power = count - 1 - exponent, shift = FRACTION_BITS - binary - power;
        if (power < 0 || power > MAX_FIVES || shift < 1 || shift > 126) return false;
        const wide step =
            (wide)five_to(power / 2) * five_to(power - power / 2); /* to a neighbour */
        const wide exact = step * mantissa;
        const uint64_t below = (uint64_t)(exact >> shift);
        if (below >= TENS[count]) continue;
        const uint64_t digits =
            (uint64_t)((exact + ((wide)1 << (shift - 1)) - 1 + below % 2) >> shift);
        const wide rounded = (wide)digits << shift;
        /* Below a power of two, doubles lie twice as close. */
        const wide error =
            rounded > exact ? rounded - exact : (exact - rounded) << (mantissa == one);
        const bool carries = digits == TENS[count];
        *result = (rounding){carries ? digits / 10 : digits, count, exponent + carries,
                             error <= step / 2};
        return true;
    }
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

/* Lays digits out as "%g" does, and returns their end. Copies of a fixed size are the fast ones. */
static inline char *lay_out(rounding number, char *text) {
    const uint64_t padded = number.digits * TENS[TBN_ALL_DIGITS - number.count];
    char digits[2 * TBN_ALL_DIGITS] = {(char)('0' + padded / TENS[16])};
    write_eight_digits(digits + 1, (uint32_t)(padded / TENS[8] % TENS[8]));
    write_eight_digits(digits + 9, (uint32_t)(padded % TENS[8]));
    const bool scientific = number.exponent < -4 || number.exponent >= number.count;
    const int whole = scientific ? 1 : number.exponent + 1; /* digits before the point */
    if (whole > 0) {
        memcpy(text, digits, TBN_ALL_DIGITS);
        text[whole] = '.';
        memcpy(text + whole + 1, digits + whole, TBN_ALL_DIGITS);
    } else {
        memcpy(text, "0.000", sizeof "0.000");
        memcpy(text + 2 - whole, digits, TBN_ALL_DIGITS);
    }
    char *end = text + number.count + (whole > 0 ? 1 : 2 - whole);
    while (end[-1] == '0') end--;
    end -= end[-1] == '.';
    if (!scientific) return end;
    const int size = abs(number.exponent);
    *end++ = 'e';
    *end++ = number.exponent < 0 ? '-' : '+';
    *end++ = (char)('0' + size / 10);
    *end++ = (char)('0' + size % 10);
    return end;
}

/* Returns the end of the text, which has no NUL. */
static inline char *format(double value, int digits, char text[ROOM]) {
    char *start = text + (signbit(value) != 0);
    rounding number = {.count = 1}; /* zero */
    *text = '-';
    digits = TBN_MAX(1, TBN_MIN(digits, TBN_ALL_DIGITS));
    if (value == 0 || round_exactly(fabs(value), digits, &number)) return lay_out(number, start);
    const locale_t before = enter_c_locale();
    const int length = snprintf(text, ROOM, "%.*g", digits, value);
    leave_locale(before);
    return text + length;
}

void tbn_write_number(FILE *stream, double value, int digits) {
    char text[ROOM];
    fwrite_unlocked(text, 1, (size_t)(format(value, digits, text) - text), stream);
}

tbn_decimal tbn_decimal_rounded(double value, int digits) {
    char text[ROOM] = "";
    tbn_decimal decimal;
    *format(value, digits, text) = '\0';
    memcpy(decimal.text, text, sizeof decimal.text);
    return decimal;
}

static bool reads_back(double value, int digits) {
    rounding number;
    double read;
    if (round_exactly(fabs(value), digits, &number)) return number.reads_back;
    return value == 0 ||
           (tbn_decimal_parse(tbn_decimal_rounded(value, digits).text, &read) && read == value);
}

tbn_decimal tbn_decimal_of(double value) {
    int digits = DBL_DIG;
    while (digits < TBN_ALL_DIGITS && !reads_back(value, digits)) digits++;
    return tbn_decimal_rounded(value, digits);
}

bool tbn_decimal_parse(const char *text, double *value) {
    char *end;
    const locale_t before = enter_c_locale();
    *value = strtod(text, &end);
    leave_locale(before);
    return end > text && *end == '\0' && isfinite(*value);
}
