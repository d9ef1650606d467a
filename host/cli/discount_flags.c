/* The flag --discount, of learn and fit. */
#include "cli/cli.h"

#include <math.h>
#include <string.h>

static double discount = 1;

static tbn_status parse_discount(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    discount = NAN;
    return strcmp(text, "auto") == 0 ? TBN_OK : tbn_parse_double(cli, flag, text);
}

static tbn_flag flags[] = {
    TBN_PARSED_FLAG(
        "discount", "X", &discount, parse_discount,
        "for a process that drifts, weight a transition by X to the power of its age in steps; "
        "auto chooses X by one-step-ahead log-loss (default: 1)"),
    {0}};

const tbn_flag_group tbn_discount_flags = {"Drift", flags, NULL};

double tbn_cli_discount(void) {
    return discount;
}
