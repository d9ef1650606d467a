#include "base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The C locale is built in, so this is cheap. */
locale_t tbn_enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void tbn_leave_locale(locale_t before) {
    const locale_t left = uselocale(before);
    if (left != before) freelocale(left);
}

tbn_decimal tbn_decimal_rounded(double value, int digits) {
    tbn_decimal decimal;
    const locale_t before = tbn_enter_c_locale();
    (void)snprintf(decimal.text, sizeof decimal.text, "%.*g", digits, value);
    tbn_leave_locale(before);
    return decimal;
}

tbn_decimal tbn_decimal_of(double value) {
    for (int digits = DBL_DIG;; digits++) {
        const tbn_decimal decimal = tbn_decimal_rounded(value, digits);
        double read;
        if (digits == DBL_DECIMAL_DIG || (tbn_decimal_parse(decimal.text, &read) && read == value))
            return decimal;
    }
}

bool tbn_decimal_parse(const char *text, double *value) {
    char *end;
    const locale_t before = tbn_enter_c_locale();
    *value = strtod(text, &end);
    tbn_leave_locale(before);
    return end > text && *end == '\0' && isfinite(*value);
}
