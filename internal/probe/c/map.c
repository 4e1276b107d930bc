#include "map.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SIZE = 64 };

static void insert(struct map *map, uint64_t key, void *value) {
  uint32_t i = hash(key);
  while (map->slots[i & map->mask].value) i++;
  map->slots[i & map->mask].key = key;
  STORE(map->slots[i & map->mask].value, value);
  map->used++;
}

bool map_add(struct map **map, uint64_t key, void *value) {
  struct map *old = *map;
  if (!old || old->used > old->mask / 3) {
    size_t size = old ? 2 * ((size_t)old->mask + 1) : FIRST_SIZE;
    struct map *larger = calloc(1, sizeof *larger + size * sizeof(struct map_slot));
    if (!larger) return false;
    larger->mask = size - 1;
    larger->outgrown = old;
    for (size_t i = 0; old && i <= old->mask; i++) {
      if (old->slots[i].value) insert(larger, old->slots[i].key, old->slots[i].value);
    }
    STORE(*map, larger);
  }
  insert(*map, key, value);
  return true;
}

bool list_set(struct list **list, size_t i, void *value) {
  struct list *old = *list;
  if (!old || i >= old->capacity) {
    size_t capacity = 2 * i + FIRST_SIZE;
    struct list *larger = calloc(1, sizeof *larger + capacity * sizeof(void *));
    if (!larger) return false;
    larger->capacity = capacity;
    larger->outgrown = old;
    if (old) memcpy(larger->at, old->at, old->capacity * sizeof(void *));
    STORE(*list, larger);
  }
  STORE((*list)->at[i], value);
  return true;
}

void map_free(struct map *map) {
  for (struct map *older = NULL; map; map = older) {
    older = map->outgrown;
    free(map);
  }
}

void list_free(struct list *list) {
  for (struct list *older = NULL; list; list = older) {
    older = list->outgrown;
    free(list);
  }
}
