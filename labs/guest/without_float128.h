/* With Clang, CUDA code cannot include a libstdc++ that uses __float128. Debian and Ubuntu patch theirs likewise. */
#include_next <bits/c++config.h>
#if defined(__clang__) && (defined(__CUDA__) || defined(__CUDACC__))
#undef _GLIBCXX_USE_FLOAT128
#endif
