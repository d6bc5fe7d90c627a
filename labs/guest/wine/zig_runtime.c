/* What clang-cl's programs take from Microsoft's C library and Wine's lacks. Wine's has the start-up code. */
int _fltused;
