/* What the parts of the shim share. Any C compiler that a recipe may have must be able to build them. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef AT_EMPTY_PATH
#define AT_EMPTY_PATH 0x1000
#endif
#if defined(__x86_64__) || defined(__aarch64__)
#define CAN_TRACE 1
#endif

/* main.c. A setting is a list of words that ends with NULL, and its first word says what it sets. */
extern char ***settings;
char **setting(const char *key);
char *format(const char *pattern, ...);
char *read_file(const char *path, size_t *size);
pid_t fork_compiler(void);
void become_program(char **argv);

/* cache.c. Gives a compile's wait status, from the cache or by running it, or -1 if it has done neither. */
int through_cache(char **argv, int *is_hit);

/* trace.c. Runs the program, and calls `touched` before each use of a file. Gives its wait status, or -1. */
enum use { LOOKS_AT, READS, LISTS, WRITES, DOES_MORE };
int run_traced(char **argv, int output, int errors, void (*touched)(enum use, const char *path));
