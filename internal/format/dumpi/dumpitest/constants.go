package dumpitest

// Function numbers a kind of record.
type Function uint16

const (
	Send              Function = 0
	Recv              Function = 1
	Ssend             Function = 4
	Isend             Function = 8
	Irecv             Function = 12
	Wait              Function = 13
	Test              Function = 14
	RequestFree       Function = 15
	Waitany           Function = 16
	Waitall           Function = 18
	Waitsome          Function = 20
	Cancel            Function = 24
	SendInit          Function = 26
	RecvInit          Function = 30
	Start             Function = 31
	Sendrecv          Function = 33
	TypeContiguous    Function = 35
	TypeVector        Function = 36
	TypeSize          Function = 43
	TypeFree          Function = 47
	Barrier           Function = 52
	Bcast             Function = 53
	Gather            Function = 54
	Scatter           Function = 56
	Allgather         Function = 58
	Allgatherv        Function = 59
	Alltoall          Function = 60
	Alltoallv         Function = 61
	Reduce            Function = 62
	Allreduce         Function = 65
	CommGroup         Function = 72
	GroupUnion        Function = 73
	GroupIntersection Function = 74
	GroupDifference   Function = 75
	GroupIncl         Function = 76
	GroupExcl         Function = 77
	GroupRangeIncl    Function = 78
	GroupRangeExcl    Function = 79
	CommSize          Function = 81
	CommRank          Function = 82
	CommDup           Function = 84
	CommCreate        Function = 85
	CommSplit         Function = 86
	CommFree          Function = 87
	CommRemoteGroup   Function = 90
	IntercommCreate   Function = 91
	IntercommMerge    Function = 92
	CartCreate        Function = 99
	GraphCreate       Function = 101
	CartSub           Function = 111
	Init              Function = 124
	Finalize          Function = 125
	CommConnect       Function = 131
	Accumulate        Function = 141
	Get               Function = 142
	Put               Function = 143
	WinCreate         Function = 145
	WinFence          Function = 146
	WinFree           Function = 147
	WinLock           Function = 149
	WinUnlock         Function = 153
	WinPost           Function = 150
	Alltoallw         Function = 155
	CommSetName       Function = 167
	TypeCreateDarray  Function = 217
	FileOpen          Function = 230
	FileRead          Function = 248
	FileIread         Function = 252
	FileReadAllBegin  Function = 269
	FileReadAllEnd    Function = 270
	FunctionEnter     Function = 291
	FunctionExit      Function = 292
)

// Handle is a communicator, group, window, file, info or datatype.
type Handle uint16

const (
	NullComm Handle = 1
	World    Handle = 2
	Self     Handle = 3

	NullType Handle = 1
	Byte     Handle = 5
	Int      Handle = 9
	Double   Handle = 14

	NoInfo Handle = 0
)

// Sum is MPI_SUM, and NoAssertion the 0 that a fence is usually given.
const (
	Sum         byte = 3
	NoAssertion byte = 255
)

// Any is a wildcard source or tag.
const Any = -1
