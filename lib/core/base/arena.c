/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "base/arena.h"

#include "base/numbers.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    VECTOR_BYTES = 64,
    HUGE_PAGE_BYTES = 2 << 20,
    SLAB_BYTES = 64 << 20,
    LEAST_RESERVED = 1 << 17
};

/* Each piece is then a block of its own, so that it is guarded. */
#ifdef __SANITIZE_ADDRESS__
static const bool is_sanitized = true;
#else
static const bool is_sanitized = false;
#endif

struct bss_arena_piece {
    struct bss_arena_piece* older;
    void* resource;
    void (*release)(void*); /* NULL for pages that are mapped */
    size_t mapped_bytes;
};

static void release_piece(const struct bss_arena_piece* piece)
{
    if (piece->release) {
        piece->release(piece->resource);
    } else {
        munmap(piece->resource, piece->mapped_bytes);
    }
}

static void own(bss_arena* arena, struct bss_arena_piece piece)
{
    struct bss_arena_piece* kept = malloc(sizeof *kept);
    if (!kept) {
        release_piece(&piece);
        arena->failed = true;
        return;
    }
    piece.older = arena->newest;
    *kept = piece;
    arena->newest = kept;
}

void bss_arena_own(bss_arena* arena, void* resource, void (*release)(void*))
{
    own(arena, (struct bss_arena_piece){.resource = resource, .release = release});
}

static void* take_block(bss_arena* arena, size_t bytes, size_t alignment)
{
    void* memory = NULL;
    if (posix_memalign(&memory, alignment, bytes)) {
        arena->failed = true;
        return NULL;
    }
    bss_arena_own(arena, memory, free);
    return arena->failed ? NULL : memory;
}

/* Faulting in small pages costs more than a pass of any kernel over them. */
static void* in_huge_pages(void* memory, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    if (memory) {
        madvise(memory, bytes, MADV_HUGEPAGE);
    }
#endif
    return memory;
}

/* The slab that was freed last. Faulting its pages in again would double a short call's time. */
static _Atomic(void*) spare_slab;

static void keep_slab(void* slab)
{
    free(atomic_exchange(&spare_slab, slab));
}

static bss_slab take_usual_slab(bss_arena* arena)
{
    char* memory = atomic_exchange(&spare_slab, NULL);
    memory = memory ? memory : malloc(SLAB_BYTES);
    arena->failed |= !memory;
    if (memory) {
        bss_arena_own(arena, memory, keep_slab);
    }
    return arena->failed ? (bss_slab){0} : (bss_slab){memory, SLAB_BYTES};
}

/* The system's pages are zeros, and cost nothing until they are touched. calloc would touch one. */
static bss_slab take_reserve_slab(bss_arena* arena, size_t bytes)
{
    char* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    arena->failed |= memory == MAP_FAILED;
    if (memory != MAP_FAILED) {
        own(arena, (struct bss_arena_piece){.resource = memory, .mapped_bytes = bytes});
    }
    return arena->failed ? (bss_slab){0} : (bss_slab){memory, bytes};
}

/* A small piece is likely to be written to in `create`, and a fresh page costs more than clearing
 * an old one. */
static bool is_reserved(const bss_arena* arena, size_t bytes)
{
    return arena->in_reserve && bytes >= LEAST_RESERVED && !is_sanitized;
}

void* bss_arena_take_raw(bss_arena* arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX) {
        arena->failed = true;
        return NULL;
    }
    if (is_sanitized) {
        return take_block(arena, bytes ? bytes : 1, VECTOR_BYTES);
    }
    const bool reserved = is_reserved(arena, bytes);
    const bool huge = bytes >= 2 * (size_t)HUGE_PAGE_BYTES && !reserved;
    const size_t alignment = huge ? HUGE_PAGE_BYTES : VECTOR_BYTES;
    bss_slab* slab = reserved ? &arena->reserve : &arena->usual;
    bytes = bss_round_up(bytes + 1, VECTOR_BYTES);
    if (huge && bytes + alignment > (slab->next ? slab->left : SLAB_BYTES)) {
        return in_huge_pages(take_block(arena, bytes, alignment), bytes);
    }
    if (bytes + alignment > slab->left) {
        *slab = reserved ? take_reserve_slab(arena, bytes + SLAB_BYTES) : take_usual_slab(arena);
    }
    if (!slab->next) {
        return NULL;
    }
    const size_t padding = -(uintptr_t)slab->next & (alignment - 1);
    char* piece = slab->next + padding;
    *slab = (bss_slab){piece + bytes, slab->left - padding - bytes};
    return huge ? in_huge_pages(piece, bytes) : piece;
}

void* bss_arena_take(bss_arena* arena, size_t count, size_t size)
{
    void* memory = bss_arena_take_raw(arena, count, size);
    return memory && !is_reserved(arena, count * size) ? memset(memory, 0, count * size) : memory;
}

void bss_arena_free(bss_arena* arena)
{
    struct bss_arena_piece* piece = arena->newest;
    *arena = (bss_arena){0};
    while (piece) {
        struct bss_arena_piece* older = piece->older;
        release_piece(piece);
        free(piece);
        piece = older;
    }
}
