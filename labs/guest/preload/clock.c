/* Preloaded into a build, this puts the wall clock SHIFT seconds ahead. File times and other clocks stay real.

   A deadline worked out from that clock is put back, or a timed wait would last for months. libfaketime 0.9.8
   leaves std::future and std::timed_mutex waiting so, which is why it is not used. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#ifndef SHIFT
#define SHIFT 0
#endif

/* Without dlsym, which allocates: an allocator may read the clock while it starts up. */
static long kernel(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    if (number < 0 && number > -4096) {
        errno = -number;
        return -1;
    }
    return number;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = kernel(SYS_clock_gettime, clock, (long)now, 0, 0, 0, 0);
    if (status == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        now->tv_sec += SHIFT;
    return status;
}

int timespec_get(struct timespec *now, int base) {
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, now) == 0 ? base : 0;
}

time_t time(time_t *copy) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return copy ? (*copy = now.tv_sec) : now.tv_sec;
}

/* The headers of glibc's releases disagree on this one's prototype. */
int shifted_gettimeofday(struct timeval *now, void *zone) __asm__("gettimeofday");
int shifted_gettimeofday(struct timeval *now, void *zone) {
    int status = kernel(SYS_gettimeofday, (long)now, (long)zone, 0, 0, 0, 0);
    if (status == 0 && now)
        now->tv_sec += SHIFT;
    return status;
}

/* Whichever clock a wait uses, only the shifted one gives a time so far ahead. */
static long put_back(long deadline, struct timespec *copy) {
    if (!deadline || ((struct timespec *)deadline)->tv_sec < time(0) - SHIFT / 2)
        return deadline;
    *copy = *(struct timespec *)deadline;
    copy->tv_sec -= SHIFT;
    return (long)copy;
}

/* All of these take only pointers and integers, so one shape passes any of them on. */
typedef int Wait(long, long, long, long, long);
#define WAIT_FOUND_BY(name, deadline, lookup)                                \
    int shifted_##name(long a, long b, long c, long d, long e) __asm__(#name); \
    int shifted_##name(long a, long b, long c, long d, long e) {             \
        static Wait *next;                                                   \
        struct timespec copy;                                                \
        if (!next)                                                           \
            next = (Wait *)lookup;                                           \
        deadline = put_back(deadline, &copy);                                \
        return next(a, b, c, d, e);                                          \
    }
#define WAIT(name, deadline) WAIT_FOUND_BY(name, deadline, dlsym(RTLD_NEXT, #name))

/* Asked for by name alone, an older glibc gives the version for programs from before 2003. */
WAIT_FOUND_BY(pthread_cond_timedwait, c, dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2"))
WAIT(pthread_cond_clockwait, d)
WAIT(pthread_mutex_timedlock, b)
WAIT(pthread_mutex_clocklock, c)
WAIT(pthread_rwlock_timedrdlock, b)
WAIT(pthread_rwlock_timedwrlock, b)
WAIT(pthread_rwlock_clockrdlock, c)
WAIT(pthread_rwlock_clockwrlock, c)
WAIT(pthread_timedjoin_np, c)
WAIT(pthread_clockjoin_np, d)
WAIT(sem_timedwait, b)
WAIT(sem_clockwait, c)
WAIT(cnd_timedwait, c)
WAIT(mtx_timedlock, b)
WAIT(mq_timedsend, e)
WAIT(mq_timedreceive, e)
WAIT(clock_nanosleep, c)

/* libstdc++ reads the clock, and waits for a future, through this. */
long syscall(long number, long a, long b, long c, long d, long e, long f) {
    struct timespec copy;
    if (number == SYS_clock_gettime)
        return clock_gettime(a, (struct timespec *)b);
    if (number == SYS_futex && (b & FUTEX_CLOCK_REALTIME) && (b & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
        d = put_back(d, &copy);
    return kernel(number, a, b, c, d, e, f);
}
