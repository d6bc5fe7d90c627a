/* Preloaded into a build, this lists every folder backwards.

   Creating the source's files in another order would not do: ext4 lists by a hash of the name, and the files
   that the build itself writes matter as much. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

struct listing {
    DIR *folder;
    struct dirent64 *entries;
    long count, given;
    int error;
};

/* By descriptor, which needs no lock that a fork could leave held. */
static struct listing listings[65536];

static struct listing *slot(DIR *folder) {
    unsigned descriptor = dirfd(folder);
    return descriptor < sizeof listings / sizeof *listings ? &listings[descriptor] : NULL;
}

static void forget(DIR *folder) {
    struct listing *listing = folder ? slot(folder) : NULL;
    if (listing) {
        free(listing->entries);
        *listing = (struct listing){0};
    }
}

static struct listing *listing_of(DIR *folder) {
    struct listing *listing = slot(folder);
    if (!listing || listing->folder == folder)
        return listing;
    int before = errno;
    __typeof__(&readdir64) next = NEXT(readdir64);
    struct dirent64 *entry;
    long room = 0;
    forget(folder);
    listing->folder = folder;
    while (errno = 0, entry = next(folder)) {
        if (listing->count == room) {
            room = 2 * room + 16;
            if (!(listing->entries = realloc(listing->entries, room * sizeof *entry)))
                abort();
        }
        size_t size = offsetof(struct dirent64, d_name) + strnlen(entry->d_name, sizeof entry->d_name - 1);
        memcpy(memset(&listing->entries[listing->count++], 0, sizeof *entry), entry, size);
    }
    listing->error = errno;
    errno = before;
    return listing;
}

struct dirent64 *readdir64(DIR *folder) {
    struct listing *listing = listing_of(folder);
    if (!listing)
        return NEXT(readdir64)(folder);
    if (listing->given < listing->count)
        return &listing->entries[listing->count - ++listing->given];
    if (listing->error)
        errno = listing->error;
    return NULL;
}

int readdir64_r(DIR *folder, struct dirent64 *room, struct dirent64 **result) {
    errno = 0;
    struct dirent64 *entry = readdir64(folder);
    *result = entry ? memcpy(room, entry, offsetof(struct dirent64, d_name) + strlen(entry->d_name) + 1) : NULL;
    return entry ? 0 : errno;
}

/* On x86-64 the two kinds of entry are one. */
struct dirent *readdir(DIR *) __attribute__((alias("readdir64")));
int readdir_r(DIR *, struct dirent *, struct dirent **) __attribute__((alias("readdir64_r")));

long telldir(DIR *folder) {
    struct listing *listing = listing_of(folder);
    return listing ? listing->given : NEXT(telldir)(folder);
}

void seekdir(DIR *folder, long place) {
    struct listing *listing = listing_of(folder);
    if (listing)
        listing->given = place < 0 ? 0 : place;
    else
        NEXT(seekdir)(folder, place);
}

void rewinddir(DIR *folder) {
    forget(folder);
    NEXT(rewinddir)(folder);
}

int closedir(DIR *folder) {
    forget(folder);
    return NEXT(closedir)(folder);
}
