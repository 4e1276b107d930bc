// The order of a thread's table. A timer is not a call path, so one with several parents is shown under the one that
// the print method picks, or under all.
//
// Picks can form a loop, as when two timers each ran mostly inside the other. A timer's first parent is always older
// than itself, so giving the oldest timer of a loop its first parent breaks that loop.
#include <stdlib.h>

#include "gptl.h"

// A full tree can have exponentially many rows. After so many, a timer's children are not shown a second time.
enum { REPEATED_ROW_LIMIT = 100000 };

// Node 0 is the thread, and node i its timer i - 1.
struct node {
  uint32_t parent;
  uint32_t walk;                   // the one that first came here in search of loops
  uint32_t first_link, next_link;  // to its children, while they are being listed
  uint32_t caller;
  bool is_open, was_shown;
};

struct link {
  uint32_t child, next;
};

struct graph {
  const struct timing *timing;
  uint32_t timers;
  struct node *nodes;
  struct link *links;  // from 1
  uint32_t link_count, link_limit;
};

uint64_t gptl_edge_count(const struct timer *timer, const struct edge *edge) {
  return edge->count + (edge == timer->edge ? timer->entries : 0);
}

static const struct timer *timer_at(const struct graph *graph, uint32_t node) {
  return timing_timer(graph->timing, node - 1);
}

// A thread that is still running may have gained timers since they were counted.
static uint32_t parent_by(const struct graph *graph, const struct edge *edge) {
  uint32_t node = edge ? edge->parent->index + 1 : 0;
  return node <= graph->timers ? node : 0;
}

static const struct edge *pick(const struct timer *timer) {
  const struct edge *best = LOAD(timer->edges);
  for (const struct edge *edge = best; edge && gptl.method != METHOD_FIRST_PARENT; edge = LOAD(edge->next)) {
    if (gptl.method == METHOD_LAST_PARENT || gptl_edge_count(timer, edge) > gptl_edge_count(timer, best)) best = edge;
  }
  return best;
}

static void break_loops(const struct graph *graph) {
  struct node *nodes = graph->nodes;
  for (uint32_t start = 1; start <= graph->timers;) {
    uint32_t at = start;
    for (; at && !nodes[at].walk; at = nodes[at].parent) nodes[at].walk = start;
    if (!at || nodes[at].walk != start) {
      start++;
      continue;
    }
    uint32_t oldest = at;
    for (uint32_t i = nodes[at].parent; i != at; i = nodes[i].parent) oldest = i < oldest ? i : oldest;
    for (at = start; nodes[at].walk; at = nodes[at].parent) nodes[at].walk = 0;
    uint32_t first = parent_by(graph, timer_at(graph, oldest)->edges);
    nodes[oldest].parent = first < oldest ? first : 0;
  }
}

static void add_link(struct graph *graph, uint32_t parent, uint32_t child) {
  if (graph->link_count == graph->link_limit) return;
  graph->links[++graph->link_count] = (struct link){child, graph->nodes[parent].first_link};
  graph->nodes[parent].first_link = graph->link_count;
}

// Children are linked youngest first, and so listed oldest first.
static void link_nodes(struct graph *graph, bool flat) {
  bool full = !flat && gptl.method == METHOD_FULL_TREE;
  for (uint32_t node = 1; !flat && !full && node <= graph->timers; node++) {
    graph->nodes[node].parent = parent_by(graph, pick(timer_at(graph, node)));
  }
  break_loops(graph);
  for (uint32_t node = graph->timers; node > 0; node--) {
    if (!full) add_link(graph, graph->nodes[node].parent, node);
    for (const struct edge *edge = LOAD(timer_at(graph, node)->edges); full && edge; edge = LOAD(edge->next)) {
      add_link(graph, parent_by(graph, edge), node);
    }
  }
}

static bool add_row(struct outline *outline, struct outline_row row) {
  if (outline->count == outline->capacity) {
    struct outline_row *larger = realloc(outline->rows, (2 * outline->capacity + 64) * sizeof *larger);
    if (!larger) return false;
    outline->rows = larger;
    outline->capacity = 2 * outline->capacity + 64;
  }
  outline->rows[outline->count++] = row;
  return true;
}

static bool list_rows(struct outline *outline, const struct graph *graph) {
  struct node *nodes = graph->nodes;
  uint32_t at = 0;
  uint32_t depth = 0;
  nodes[0].next_link = nodes[0].first_link;
  while (at || nodes[at].next_link) {
    if (!nodes[at].next_link) {
      nodes[at].is_open = false;
      at = nodes[at].caller;
      depth--;
      continue;
    }
    struct link link = graph->links[nodes[at].next_link];
    struct node *child = &nodes[link.child];
    nodes[at].next_link = link.next;
    if (child->is_open) continue;
    if (!add_row(outline, (struct outline_row){timer_at(graph, link.child), depth++})) return false;
    child->next_link = child->was_shown && outline->count > REPEATED_ROW_LIMIT ? 0 : child->first_link;
    child->is_open = child->was_shown = true;
    child->caller = at;
    at = link.child;
  }
  return true;
}

bool gptl_outline(struct outline *outline, const struct timing *timing, bool flat) {
  struct graph graph = {.timing = timing, .timers = timing_listed(timing)};
  graph.link_limit = graph.timers;
  for (uint32_t node = 1; node <= graph.timers; node++) {
    for (const struct edge *edge = LOAD(timer_at(&graph, node)->edges); edge; edge = LOAD(edge->next))
      graph.link_limit++;
  }
  graph.nodes = calloc((size_t)graph.timers + 1, sizeof *graph.nodes);
  graph.links = calloc((size_t)graph.link_limit + 1, sizeof *graph.links);
  bool made = graph.nodes && graph.links;
  if (made) link_nodes(&graph, flat);
  made = made && list_rows(outline, &graph);
  free(graph.nodes);
  free(graph.links);
  return made;
}
