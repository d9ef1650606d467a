#include "table/number.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/text.h"

enum { MAX_DIGITS = 80, EXACT_DIGITS = 19, MAX_FIVES = 27 /* in 63 bits */, MAX_UNIT = 12 };

typedef struct digits {
    uint64_t mantissa; /* exact for up to EXACT_DIGITS digits after the leading zeros */
    int count;
    const char *start; /* in the text, where marks may stand between them */
} digits;

/* Steps over `prefix` if the text starts with it. */
static inline bool take(const char **text, const char *prefix) {
    size_t at = 0;
    for (; prefix[at]; at++)
        if ((*text)[at] != prefix[at]) return false;
    *text += at;
    return true;
}

static bool take_space(const char **text) {
    return take(text, " ") || take(text, "\u00a0") || take(text, "\u202f");
}

/* True for a minus. */
static bool take_sign(const char **text) {
    return !take(text, "+") && (take(text, "-") || take(text, "\u2212"));
}

static bool take_currency(const char **text) {
    return take(text, "$") || take(text, "\u20ac") || take(text, "\u00a3") || take(text, "\u00a5");
}

/* Returns how many digits it took. */
static inline int take_digits(const char **text, digits *all) {
    const char *at = *text;
    uint64_t mantissa = all->mantissa;
    for (; tbn_is_digit(*at); at++) mantissa = 10 * mantissa + (uint64_t)(*at - '0');
    const int taken = (int)TBN_MIN(at - *text, MAX_DIGITS + 1);
    all->mantissa = mantissa;
    all->count += taken;
    *text = at;
    return taken;
}

/* Takes the groups after the first of 1,234,567 or the Indian 12,34,567, and counts them. */
static int take_groups(const char **text, const char *mark, digits *all) {
    int groups = 0, size = 3;
    for (const char *at = *text; take(&at, mark) || take_space(&at) || take(&at, "'"); groups++) {
        if (!tbn_is_digit(*at)) break;
        size = take_digits(&at, all);
        if ((size != 2 && size != 3) || all->count > MAX_DIGITS) return -1;
        *text = at;
    }
    return size == 3 ? groups : -1;
}

static bool take_exponent(const char **text, int *exponent) {
    if (**text != 'e' && **text != 'E') return false;
    const char *at = *text + 1;
    const bool negative = take_sign(&at);
    if (!tbn_is_digit(*at)) return false;
    int value = 0;
    for (; tbn_is_digit(*at); at++) value = TBN_MIN(10 * value + (*at - '0'), 9999);
    *exponent += negative ? -value : value;
    *text = at;
    return true;
}

/* mantissa / 10^power as (mantissa / 5^power) / 2^power. The quotient has 63 or 64 bits, and its
 * last is set if it is inexact, so converting it rounds correctly. */
static double divide_exactly(uint64_t mantissa, int power) {
    __extension__ typedef unsigned __int128 wide;
    uint64_t divisor = 1;
    for (uint64_t rest = (uint64_t)power, square = 5; rest > 0; rest /= 2, square *= square)
        divisor *= rest % 2 ? square : 1;
    const int shift = 63 + __builtin_clzll(mantissa) - __builtin_clzll(divisor);
    const wide dividend = (wide)mantissa << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    return ldexp((double)(quotient | ((wide)quotient * divisor != dividend)), -shift - power);
}

static double scale_slowly(digits all, int exponent) {
    char text[MAX_DIGITS + sizeof "e-2147483648"];
    int length = 0;
    for (const char *at = all.start; all.count > 0; at++) {
        if (!tbn_is_digit(*at)) continue;
        if (length > 0 || *at != '0') text[length++] = *at;
        all.count--;
    }
    if (length == 0) return 0;
    if (length <= EXACT_DIGITS && exponent <= 0 && exponent >= -MAX_FIVES)
        return divide_exactly(all.mantissa, -exponent);
    /* With no decimal mark, the locale cannot matter. */
    snprintf(text + length, sizeof text - MAX_DIGITS, "e%d", exponent);
    return strtod(text, NULL);
}

static double scale(digits all, int exponent) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const size_t power = (size_t)(exponent < 0 ? -exponent : exponent);
    if (all.count > EXACT_DIGITS || power >= TBN_COUNT_OF(tens)) return scale_slowly(all, exponent);
    if (all.mantissa >> 53)
        return exponent <= 0 ? divide_exactly(all.mantissa, -exponent)
                             : scale_slowly(all, exponent);
    /* Both operands are exact, so one operation rounds correctly. */
    const double mantissa = (double)(int64_t)all.mantissa;
    return exponent < 0 ? mantissa / tens[power] : mantissa * tens[power];
}

static bool take_magnitude(const char **text, char decimal, tbn_number *number) {
    digits all = {.start = *text};
    const bool zero_first = **text == '0';
    const int lead = take_digits(text, &all);
    const bool groupable = lead >= 1 && lead <= 3 && !zero_first;
    const char other[] = {decimal == '.' ? ',' : '.', '\0'};
    const bool other_mark = **text == other[0];
    const int groups = groupable && **text != decimal ? take_groups(text, other, &all) : 0;
    int decimals = 0;
    if (**text == decimal && (tbn_is_digit((*text)[1]) || (decimal == '.' && !(*text)[1]))) {
        ++*text;
        decimals = take_digits(text, &all);
    }
    if (all.count == 0 || all.count > MAX_DIGITS || groups < 0) return false;
    int exponent = -decimals;
    const bool scientific = take_exponent(text, &exponent);
    number->value = scale(all, exponent);
    number->marked = decimals > 0 || other_mark;
    number->ambiguous =
        groupable && number->marked && !scientific && all.count == lead + 3 && groups <= other_mark;
    if (decimals > 0 || scientific) return isfinite(number->value);
    return number->value < 0x1p53 && !(zero_first && lead > 1);
}

bool tbn_number_read(const char *text, char decimal, tbn_number *number) {
    *number = (tbn_number){.unit = text};
    /* Half of a column may be negative, so the common sign is taken without a branch. */
    bool bracket = false, negative = *text == '-';
    text += negative;
    if (!tbn_is_digit(*text)) {
        bracket = !negative && take(&text, "(");
        negative = negative || bracket || take_sign(&text);
        number->unit = text;
        if (take_currency(&text)) {
            number->unit_length = (size_t)(text - number->unit);
            take_space(&text);
            negative = negative || take_sign(&text);
        }
    }
    if (!take_magnitude(&text, decimal, number) || (bracket && !take(&text, ")"))) return false;
    number->ornate = bracket || number->unit_length > 0 || *text;
    if (*text && !negative && take(&text, "-")) negative = true;
    number->value = number->value * (1 - 2 * negative) + 0; /* never -0 */
    if (!*text) return true;

    take_space(&text);
    if (number->unit_length > 0) return false;
    number->unit = text;
    number->unit_length = strcspn(text, "0123456789");
    return number->unit_length <= MAX_UNIT && !text[number->unit_length];
}

char *tbn_number_write(double value, char text[TBN_NUMBER_SIZE]) {
    if (fabs(value) < 0x1p53 && value == floor(value)) {
        snprintf(text, TBN_NUMBER_SIZE, "%lld", (long long)value);
        return text;
    }
    const tbn_decimal decimal = tbn_decimal_of(value);
    /* As bare digits, a whole number this large would be a code. */
    snprintf(text, TBN_NUMBER_SIZE, "%.29s%s", decimal.text,
             strpbrk(decimal.text, ".e") ? "" : "e0");
    return text;
}
