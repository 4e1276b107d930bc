package otf2

// Marks, which are items of a file but not records.
const (
	markPadding    = 0
	markEnd        = 2
	markHeader     = 3
	markTime       = 5 // these two only in event files
	markAttributes = 6

	littleEndian = 0x42
	bigEndian    = 0x23
)

// The event records that are not merely skipped.
const (
	evtOnOff               = 11
	evtEnter               = 12
	evtLeave               = 13
	evtSend                = 14
	evtIsend               = 15
	evtIsendComplete       = 16
	evtIrecvRequest        = 17
	evtRecv                = 18
	evtIrecv               = 19
	evtCancelled           = 21
	evtCollectiveEnd       = 23
	evtMetric              = 31
	evtUnsignedParameter   = 34
	evtWinCreate           = 35
	evtWinDestroy          = 36
	evtRmaCollectiveEnd    = 38
	evtGroupSync           = 39
	evtRequestLock         = 40
	evtAcquireLock         = 41
	evtReleaseLock         = 43
	evtRmaSync             = 44
	evtPut                 = 46
	evtGet                 = 47
	evtAtomic              = 48
	evtRmaCompleteBlocking = 49
	evtRmaComplete         = 50
	evtRmaCompleteRemote   = 52
	evtContextEnter        = 66
	evtContextLeave        = 67
	evtContextSample       = 68
	evtIoCreate            = 69
	evtIoDestroy           = 70
	evtIoDuplicate         = 71
	evtIoBegin             = 75
	evtIoComplete          = 78
	evtIoCancelled         = 79
	evtProgramBegin        = 83
	evtCollectiveRequest   = 85
	evtCollectiveComplete  = 86
	evtCommCreate          = 87
	evtCommDestroy         = 88
)

// isBare holds for the event records that are one compressed number, with no length before it.
var isBare = [256]bool{12: true, 13: true, 16: true, 17: true, 20: true, 21: true, 24: true, 28: true, 29: true, 30: true}

// The global definitions that are not merely skipped.
const (
	defClock          = 5
	defString         = 10
	defAttribute      = 11
	defNode           = 12
	defLocationGroup  = 13
	defLocation       = 14
	defRegion         = 15
	defGroup          = 18
	defMetricMember   = 19
	defMetricClass    = 20
	defMetricInstance = 21
	defComm           = 22
	defWindow         = 24
	defNodeDomain     = 27
	defGroupProperty  = 28
	defSourceLine     = 33
	defContext        = 34
	defInterrupt      = 36
	defFile           = 38
	defDirectory      = 39
	defHandle         = 40
	defInterComm      = 43
)

// The local definitions.
const (
	defMapping     = 5
	defClockOffset = 6
)

// The kinds of mapping.
const (
	mapString    = 0
	mapAttribute = 1
	mapLocation  = 2
	mapRegion    = 3
	mapGroup     = 4
	mapMetric    = 5
	mapComm      = 6
	mapWindow    = 8
	mapContext   = 10
	mapHandle    = 13
	mapKinds     = 15
)

const paradigmMPI = 4
