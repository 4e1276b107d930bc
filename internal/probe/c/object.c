#include "object.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const Elf64_Phdr *segment_at(const struct dl_phdr_info *object, word address) {
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &object->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) return segment;
  }
  return NULL;
}

static const Elf64_Phdr *segment_of_type(const struct dl_phdr_info *object, uint32_t type) {
  for (int i = 0; i < object->dlpi_phnum; i++) {
    if (object->dlpi_phdr[i].p_type == type) return &object->dlpi_phdr[i];
  }
  return NULL;
}

bool object_contains(const struct dl_phdr_info *object, word address) { return segment_at(object, address) != NULL; }

struct search {
  word address;
  struct dl_phdr_info *found;
};

static int keep_if_container(struct dl_phdr_info *object, size_t size, void *data) {
  (void)size;
  struct search *search = data;
  if (!object_contains(object, search->address)) return 0;
  *search->found = *object;
  return 1;
}

bool object_find(word address, struct dl_phdr_info *object) {
  struct search search = {address, object};
  return dl_iterate_phdr(keep_if_container, &search) != 0;
}

// A GNU hash table does not give the number of symbols: the last chain ends at the last of them.
static size_t count_symbols(const uint32_t *table) {
  uint32_t bucket_count = table[0];
  uint32_t first = table[1];
  const uint32_t *buckets = table + 4 + (size_t)table[2] * 2;
  const uint32_t *chains = buckets + bucket_count;
  uint32_t last = 0;
  for (uint32_t i = 0; i < bucket_count; i++) {
    if (buckets[i] > last) last = buckets[i];
  }
  if (last < first || last == 0) return first;
  while (!(chains[last - first] & 1)) last++;
  return (size_t)last + 1;
}

struct dynamic object_dynamic(const struct dl_phdr_info *object) {
  struct dynamic result = {0};
  const Elf64_Phdr *segment = segment_of_type(object, PT_DYNAMIC);
  if (!segment) return result;
  size_t relative = 0;
  for (const Elf64_Dyn *entry = (void *)(object->dlpi_addr + segment->p_vaddr); entry->d_tag != DT_NULL; entry++) {
    // The loader makes these addresses absolute, unless the section is read-only.
    uint64_t value = entry->d_un.d_val;
    void *address = (void *)(value < object->dlpi_addr ? value + object->dlpi_addr : value);
    if (entry->d_tag == DT_SYMTAB) result.symbols = address;
    if (entry->d_tag == DT_STRTAB) result.strings = address;
    if (entry->d_tag == DT_HASH) result.symbol_count = ((const uint32_t *)address)[1];
    if (entry->d_tag == DT_GNU_HASH) result.symbol_count = count_symbols(address);
    if (entry->d_tag == DT_JMPREL) result.calls.first = address;
    if (entry->d_tag == DT_PLTRELSZ) result.calls.count = value / sizeof(Elf64_Rela);
    if (entry->d_tag == DT_RELA) result.data.first = address;
    if (entry->d_tag == DT_RELASZ) result.data.count = value / sizeof(Elf64_Rela);
    if (entry->d_tag == DT_RELACOUNT) relative = value;
  }
  if (!result.symbols || !result.strings) return (struct dynamic){0};
  // Relative relocations come first, name no symbol, and can number millions.
  if (relative && relative <= result.data.count) {
    result.data.first += relative;
    result.data.count -= relative;
  }
  return result;
}

static size_t round_up(size_t size, size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

void object_build_id(const struct dl_phdr_info *object, char *hex, size_t size) {
  hex[0] = '\0';
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &object->dlpi_phdr[i];
    const unsigned char *notes = (void *)(object->dlpi_addr + segment->p_vaddr);
    if (segment->p_type != PT_NOTE || !object_contains(object, (word)notes)) continue;
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_memsz;) {
      const Elf64_Nhdr *note = (const void *)(notes + at);
      size_t id = round_up(at + sizeof *note + note->n_namesz, alignment);
      if (id + note->n_descsz > segment->p_memsz) break;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(note + 1, "GNU", 4) == 0) {
        for (size_t j = 0; j < note->n_descsz && 2 * j + 2 < size; j++) snprintf(hex + 2 * j, 3, "%02x", notes[id + j]);
        return;
      }
      at = round_up(id + note->n_descsz, alignment);
    }
  }
}

static int protection_at(const struct dl_phdr_info *object, const Elf64_Phdr *segment, word page, word page_size) {
  const Elf64_Phdr *relro = segment_of_type(object, PT_GNU_RELRO);
  if (relro) {
    word start = (word)(object->dlpi_addr + relro->p_vaddr);
    word end = start + (word)relro->p_memsz;
    if (page >= (start & -page_size) && page < (end & -page_size)) return PROT_READ;
  }
  return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

bool object_poke(const struct dl_phdr_info *object, word *address, word value) {
  const Elf64_Phdr *segment = segment_at(object, (word)address);
  if (!segment || (word)address % sizeof(word)) return false;
  word page_size = sysconf(_SC_PAGESIZE);
  word page = (word)address & -page_size;
  int protection = protection_at(object, segment, page, page_size);
  bool locked = !(protection & PROT_WRITE);
  if (locked && mprotect((void *)page, page_size, protection | PROT_WRITE) != 0) return false;
  STORE(*address, value);
  if (locked) mprotect((void *)page, page_size, protection);
  return true;
}
