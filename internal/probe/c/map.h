// Tables that one thread adds to while any may read them. So one that has been outgrown is never freed.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// From keys to pointers. A null map is an empty one.
struct map {
  uint32_t mask, used;
  struct map *outgrown;
  struct map_slot {
    uint64_t key;
    void *value;
  } slots[];
};

// Pointers by number. A null list is an empty one.
struct list {
  size_t capacity;
  struct list *outgrown;
  void *at[];
};

// These are false if there is no memory. The key must be new.
bool map_add(struct map **map, uint64_t key, void *value);
bool list_set(struct list **list, size_t i, void *value);

// For those that no other thread has seen.
void map_free(struct map *map);
void list_free(struct list *list);

INLINE void *map_get(const struct map *map, uint64_t key) {
  if (UNLIKELY(!map)) return NULL;
  for (uint32_t i = hash(key);; i++) {
    const struct map_slot *slot = &map->slots[i & map->mask];
    void *value = LOAD(slot->value);
    if (LIKELY(slot->key == key) || !value) return value;
  }
}

INLINE void *list_get(const struct list *list, size_t i) {
  return LIKELY(list && i < list->capacity) ? LOAD(list->at[i]) : NULL;
}

#pragma GCC visibility pop
