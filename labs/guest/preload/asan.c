/* AddressSanitizer refuses to start behind a preloaded library. This lifts that for a step that sets its own
   ASAN_OPTIONS; the variable does so for a program that has its own defaults. */
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
