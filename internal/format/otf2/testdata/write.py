"""write.py FOLDER < SCRIPT: has libotf2 write FOLDER/traces.otf2, as a script that uses the names below tells it."""
import contextlib
import sys

import _otf2

NONE = 2**32 - 1
CHUNK = 256 * 1024
START = 10**12

archive = _otf2.Archive_Open(sys.argv[1], "traces", _otf2.FILEMODE_WRITE, CHUNK, CHUNK, _otf2.SUBSTRATE_POSIX, _otf2.COMPRESSION_NONE)
callbacks = _otf2.FlushCallbacks(pre_flush=lambda *_: _otf2.FLUSH, post_flush=None)
_otf2.Archive_SetFlushCallbacks(archive, callbacks, None)
_otf2.Archive_SetSerialCollectiveCallbacks(archive)
_otf2.Archive_OpenEvtFiles(archive)
_otf2.Archive_OpenDefFiles(archive)

strings, regions, counts, definitions, threads = {}, {}, {}, [], []
now = START  # each record comes 1 microsecond after the one before, whichever thread has it


def string(text):
    return strings.setdefault(text, len(strings))


def define(kind, *fields):
    """Adds a global definition and returns its id. Texts stand for their strings."""
    space = {"InterComm": "Comm", "MetricInstance": "MetricClass"}.get(kind, kind)
    counts[space] = counts.get(space, -1) + 1
    definitions.append((kind, counts[space], *(string(f) if isinstance(f, str) else f for f in fields)))
    return counts[space]


def region(name, paradigm=None, file="app.c"):
    if paradigm is None:
        paradigm = 4 if name.startswith("MPI_") else 1
    regions[name] = define("Region", name, name, "", 1, paradigm, 0, file, 0, 0)
    return regions[name]


def creator(name):
    _otf2.Archive_SetCreator(archive, name)


class Thread:
    """A location. A method with the name of an event record writes one."""

    def __init__(self, process, kind=1, name="thread"):
        self.id, self.process, self.events = len(threads) * 3, process, 0
        self.definition = [string(name), kind]
        self.writer = self.locals = None
        threads.append(self)

    def __getattr__(self, record):
        def write(*fields):
            global now
            self.writer = self.writer or _otf2.Archive_GetEvtWriter(archive, self.id)
            getattr(_otf2, "EvtWriter_" + record)(self.writer, None, now, *fields)
            now, self.events = now + 1000, self.events + 1
        return write

    def enter(self, name):
        self.Enter(regions[name] if name in regions else region(name))

    def leave(self, name):
        self.Leave(regions[name] if name in regions else region(name))

    @contextlib.contextmanager
    def call(self, name):
        self.enter(name)
        yield
        self.leave(name)

    def own(self):
        self.locals = self.locals or _otf2.Archive_GetDefWriter(archive, self.id)
        return self.locals

    def offset(self, after_start, amount):
        _otf2.DefWriter_WriteClockOffset(self.own(), START + after_start, amount, 0)

    def map(self, kind, pairs):
        table = _otf2.IdMap_Create(_otf2.ID_MAP_SPARSE, len(pairs))
        for local, to in pairs.items():
            _otf2.IdMap_AddIdPair(table, local, to)
        _otf2.DefWriter_WriteMappingTable(self.own(), kind, table)

    def close(self):
        if self.writer:
            _otf2.Archive_CloseEvtWriter(archive, self.writer)
        if self.locals:
            _otf2.Archive_CloseDefWriter(archive, self.locals)
        self.writer = self.locals = None


def host(name):
    return define("SystemTreeNode", name, "node", NONE)


def process(node, kind=1, parent=NONE):
    return define("LocationGroup", "process", kind, node, parent)


def group(*members):
    return define("Group", "", 5, 4, 0, members)


def comm(name, *members, parent=0):
    return define("Comm", name, group(*members), parent, 0)


def job(size, hosts=1):
    """Returns the ranks' main threads, whose ids fall as their ranks rise. MPI_COMM_WORLD is communicator 0."""
    nodes = [host("node%d" % i) for i in range(hosts)]
    ranks = [Thread(process(nodes[rank % hosts])) for rank in reversed(range(size))][::-1]
    define("Group", "", 4, 4, 0, [thread.id for thread in ranks])
    comm("MPI_COMM_WORLD", *range(size), parent=NONE)
    return ranks


def values(**typed):
    """Gives a Metric's two lists, from arguments such as signed_int=-1."""
    types = {"unsigned_int": 4, "signed_int": 8, "floating_point": 10}
    return [_otf2.Type(types[t]) for t in typed], [_otf2.MetricValue(**{t: v}) for t, v in typed.items()]


exec(sys.stdin.read())

for each in threads:
    each.close()
_otf2.Archive_CloseEvtFiles(archive)
_otf2.Archive_CloseDefFiles(archive)
out = _otf2.Archive_GetGlobalDefWriter(archive)
_otf2.GlobalDefWriter_WriteClockProperties(out, 10**9, START, now - START, 1700000000 * 10**9)
for text, number in strings.items():
    _otf2.GlobalDefWriter_WriteString(out, number, text)
for each in threads:
    _otf2.GlobalDefWriter_WriteLocation(out, each.id, *each.definition, each.events, each.process)
for kind, *fields in definitions:
    getattr(_otf2, "GlobalDefWriter_Write" + kind)(out, *fields)
_otf2.Archive_Close(archive)
