/* LAPACK's names for the two routines in algebra.c. */
HIDDEN(xerbla_ = tbn_lapack_error);
HIDDEN(_gfortran_concat_string = tbn_fortran_join);
