/* The chi-square distribution, for 0 to 1e300 whole degrees of freedom. Results are within 1e-12
 * relative, have the same bits on every CPU, and take microseconds. */
#ifndef TBN_SCORE_CHI_SQUARE_H
#define TBN_SCORE_CHI_SQUARE_H

/* The probability of `statistic` or more: a test's p-value. With no degrees of freedom it is 1. */
double tbn_chi_square_tail(double statistic, double degrees);

/* The statistic whose tail is 1 - `level`. With no degrees of freedom it is 0. */
double tbn_chi_square_quantile(double level, double degrees);

#endif
