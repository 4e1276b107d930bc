package mpi

import (
	"slices"
	"strings"
)

// none is the rule of calls that are only counted and timed.
const none Rule = "NONE"

func call(name string, rule Rule, params string) Function {
	f := Function{Name: "MPI_" + name, Mode: Blocking, Rule: rule, Params: strings.Fields(params)}
	if slices.Contains(f.Params, "newrequest") {
		f.Mode = Nonblocking
	}
	return f
}

func (f Function) large() Function         { f.HasLarge = true; return f }
func (f Function) since4() Function        { f.Since4 = true; return f }
func (f Function) joint() Function         { f.Joint = true; return f }
func (f Function) mode(mode Mode) Function { f.Mode = mode; return f }

func group(class Class, functions ...Function) []Function {
	for i := range functions {
		functions[i].Class = class
	}
	return functions
}

// immediate turns "Send" into "Isend".
func immediate(name string) string { return "I" + strings.ToLower(name) }

func lifecycle() []Function {
	return append(group(Lifecycle,
		call("Init", "INIT", "argc argv"),
		call("Init_thread", "INIT", "argc argv required provided"),
		call("Session_init", "INIT", "info errhandler newsession").since4(),
		call("Finalize", "FINALIZE", ""),
		call("Session_finalize", "FINALIZE", "oldsession").since4(),
		call("Abort", "ABORT", "comm errorcode"),
	), group(Unrecorded,
		call("Initialized", "INITIALIZED", "flag"),
		call("Pcontrol", "PCONTROL", "level"),
		call("Type_free", "FREE_HANDLE", "oldtype"),
		call("Group_free", "FREE_HANDLE", "oldgroup"),
	)...)
}

func pointToPoint() []Function {
	const (
		send     = "buf count type dest tag comm"
		receive  = "buf count type source recvtag comm"
		exchange = "sendbuf sendcount sendtype dest tag buf recvcount recvtype source recvtag comm"
		replace  = "buf count type dest tag source recvtag comm"
	)
	all := []Function{
		call("Recv", "RECEIVE", receive+" status").large(),
		call("Irecv", "RECEIVE", receive+" newrequest").large(),
		call("Recv_init", "RECEIVE", receive+" newrequest").large().mode(Persistent),
		call("Mrecv", "RECEIVE", "buf count type message status").large(),
		call("Imrecv", "RECEIVE", "buf count type message newrequest").large(),
		call("Sendrecv", "SENDRECV", exchange+" status").large(),
		call("Sendrecv_replace", "SENDRECV", replace+" status").large(),
		call("Isendrecv", "SENDRECV", exchange+" newrequest").large().since4(),
		call("Isendrecv_replace", "SENDRECV", replace+" newrequest").large().since4(),
		call("Probe", "PROBE", "source recvtag comm status"),
		call("Iprobe", "PROBE", "source recvtag comm flag status"),
		call("Mprobe", "PROBE", "source recvtag comm message status"),
		call("Improbe", "PROBE", "source recvtag comm flag message status"),
		call("Psend_init", "PSEND", "buf partitions widecount type dest tag comm info newrequest").since4().mode(Persistent),
		call("Precv_init", "PRECV", "buf partitions widecount type source recvtag comm info newrequest").since4().mode(Persistent),
		call("Pready", none, "partition request").since4(),
		call("Pready_range", none, "partition partition request").since4(),
		call("Pready_list", none, "length list request").since4(),
		call("Parrived", none, "request partition flag").since4(),
		call("Buffer_detach", none, "buf size").large(),
		call("Buffer_flush", none, "").since4(),
		call("Buffer_iflush", none, "newrequest").since4(),
	}
	for _, name := range []string{"Send", "Bsend", "Ssend", "Rsend"} {
		all = append(all,
			call(name, "SEND", send).large(),
			call(immediate(name), "SEND", send+" newrequest").large(),
			call(name+"_init", "SEND", send+" newrequest").large().mode(Persistent))
	}
	for _, owner := range []string{"Comm", "Session"} {
		handle := strings.ToLower(owner)
		all = append(all,
			call(owner+"_detach_buffer", none, handle+" buf size").large().since4(),
			call(owner+"_flush_buffer", none, handle).since4(),
			call(owner+"_iflush_buffer", none, handle+" newrequest").since4())
	}
	return group(PointToPoint, all...)
}

func completion() []Function {
	return group(Completion,
		call("Wait", "COMPLETE", "requests status"),
		call("Test", "COMPLETE", "requests flag status"),
		call("Waitany", "COMPLETE", "length requests index status"),
		call("Testany", "COMPLETE", "length requests index flag status"),
		call("Waitall", "COMPLETE", "length requests statuses"),
		call("Testall", "COMPLETE", "length requests flag statuses"),
		call("Waitsome", "COMPLETE", "length requests outcount indices statuses"),
		call("Testsome", "COMPLETE", "length requests outcount indices statuses"),
		call("Request_get_status", "INSPECT", "request flag status"),
		call("Request_get_status_any", "INSPECT", "length requests index flag status").since4(),
		call("Request_get_status_all", "INSPECT", "length requests flag statuses").since4(),
		call("Request_get_status_some", "INSPECT", "length requests outcount indices statuses").since4(),
		call("Start", "START", "requests"),
		call("Startall", "START", "length requests"),
		call("Cancel", "CANCEL", "requests"),
		call("Request_free", "FREE_REQUEST", "requests"),
		call("Grequest_start", none, "callback callback callback buf newrequest"),
	)
}

func collectives() []Function {
	const (
		blocks  = "sendbuf sendcount sendtype recvbuf recvcount recvtype"
		gatherv = "sendbuf sendcount sendtype recvbuf recvcounts displs recvtype"
		allv    = "sendbuf sendcounts displs sendtype recvbuf recvcounts displs recvtype"
		allw    = "sendbuf sendcounts displs sendtypes recvbuf recvcounts displs recvtypes"
		reduce  = "sendbuf recvbuf count type op"
	)
	var all []Function
	for _, c := range []struct {
		name   string
		rule   Rule
		params string
	}{
		{"Barrier", "BARRIER", ""},
		{"Bcast", "BCAST", "buf count type root"},
		{"Gather", "GATHER", blocks + " root"},
		{"Gatherv", "GATHER", gatherv + " root"},
		{"Scatter", "SCATTER", blocks + " root"},
		{"Scatterv", "SCATTER", "sendbuf sendcounts displs sendtype recvbuf recvcount recvtype root"},
		{"Allgather", "ALLGATHER", blocks},
		{"Allgatherv", "ALLGATHER", gatherv},
		{"Alltoall", "ALLTOALL", blocks},
		{"Alltoallv", "ALLTOALL", allv},
		{"Alltoallw", "ALLTOALL", allw},
		{"Reduce", "REDUCE", reduce + " root"},
		{"Allreduce", "ALLREDUCE", reduce},
		{"Scan", "ALLREDUCE", reduce},
		{"Exscan", "EXSCAN", reduce},
		{"Reduce_scatter", "REDUCE_SCATTER", "sendbuf recvbuf recvcounts type op"},
		{"Reduce_scatter_block", "REDUCE_SCATTER", reduce},
		{"Neighbor_allgather", "NEIGHBOR_ALLGATHER", blocks},
		{"Neighbor_allgatherv", "NEIGHBOR_ALLGATHER", gatherv},
		{"Neighbor_alltoall", "NEIGHBOR_ALLTOALL", blocks},
		{"Neighbor_alltoallv", "NEIGHBOR_ALLTOALL", allv},
		{"Neighbor_alltoallw", "NEIGHBOR_ALLTOALL", allw},
	} {
		for _, f := range []Function{
			call(c.name, c.rule, c.params+" comm"),
			call(immediate(c.name), c.rule, c.params+" comm newrequest"),
			call(c.name+"_init", c.rule, c.params+" comm info newrequest").since4().mode(Persistent),
		} {
			f.HasLarge, f.Joint = c.name != "Barrier", true
			all = append(all, f)
		}
	}
	return group(Collective, all...)
}

func oneSided() []Function {
	const target = " dest offset targetcount targettype"
	all := []Function{
		call("Fetch_and_op", "GET_ACCUMULATE", "buf buf type dest offset op win"),
		call("Compare_and_swap", "COMPARE_AND_SWAP", "buf buf buf type dest offset win"),
		call("Win_create", "DUPLICATE", "buf extent unit info comm newwin").joint().large(),
		call("Win_allocate", "DUPLICATE", "extent unit info comm buf newwin").joint().large(),
		call("Win_allocate_shared", "DUPLICATE", "extent unit info comm buf newwin").joint().large(),
		call("Win_create_dynamic", "DUPLICATE", "info comm newwin").joint(),
		call("Win_attach", "WIN_ATTACH", "win buf extent"),
		call("Win_detach", none, "win buf"),
		call("Win_set_info", "JOINT", "win info").joint(),
		call("Win_free", "FREE_CONTEXT", "oldwin").joint(),
		call("Win_fence", "JOINT", "assert win").joint(),
		call("Win_post", "WIN_POST", "group assert win"),
		call("Win_start", "WIN_START", "group assert win"),
		call("Win_complete", "WIN_COMPLETE", "win"),
		call("Win_wait", "WIN_WAIT", "win"),
		call("Win_test", "WIN_WAIT", "win flag"),
		call("Win_lock", "WIN_LOCK", "kind dest assert win"),
		call("Win_lock_all", "WIN_LOCK", "assert win"),
		call("Win_unlock", "WIN_UNLOCK", "dest win"),
		call("Win_unlock_all", "WIN_UNLOCK", "win"),
		call("Win_flush", "WIN_FLUSH", "dest win"),
		call("Win_flush_all", "WIN_FLUSH", "win"),
		call("Win_flush_local", "WIN_FLUSH_LOCAL", "dest win"),
		call("Win_flush_local_all", "WIN_FLUSH_LOCAL", "win"),
		call("Win_sync", "WIN_SYNC", "win"),
	}
	for _, f := range []Function{
		call("Put", "PUT", "buf count type"+target+" win"),
		call("Get", "GET", "buf count type"+target+" win"),
		call("Accumulate", "PUT", "buf count type"+target+" op win"),
		call("Get_accumulate", "GET_ACCUMULATE", "buf sendcount sendtype buf recvcount recvtype"+target+" op win"),
	} {
		withRequest := "R" + strings.ToLower(strings.TrimPrefix(f.Name, "MPI_"))
		all = append(all, f.large(), call(withRequest, f.Rule, strings.Join(f.Params, " ")+" newrequest").large())
	}
	return group(OneSided, all...)
}

func fileIO() []Function {
	all := []Function{
		call("File_open", "DUPLICATE", "comm text kind info newfile").joint(),
		call("File_close", "FREE_CONTEXT", "oldfile").joint(),
		call("File_delete", none, "text info"),
		call("File_get_size", none, "file size"),
		call("File_set_size", "JOINT", "file offset").joint(),
		call("File_preallocate", "JOINT", "file offset").joint(),
		call("File_set_info", "JOINT", "file info").joint(),
		call("File_set_view", "JOINT", "file offset targettype targettype text info").joint(),
		call("File_set_atomicity", "JOINT", "file kind").joint(),
		call("File_seek", none, "file offset kind"),
		call("File_seek_shared", "JOINT", "file offset kind").joint(),
		call("File_get_position_shared", none, "file size"),
		call("File_sync", "JOINT", "file").joint(),
	}
	for _, verb := range []string{"read", "write"} {
		rule := Rule("FILE_" + strings.ToUpper(verb))
		for _, form := range []string{"", "_all", "_at", "_at_all", "_shared", "_ordered"} {
			name, params := verb+form, "file buf count type"
			if strings.HasPrefix(form, "_at") {
				params = "file offset buf count type"
			}
			joint := form == "_ordered" || strings.HasSuffix(form, "_all")
			add := func(f Function) { f.Joint = joint; all = append(all, f.large()) }
			add(call("File_"+name, rule, params+" status"))
			if form != "_ordered" {
				add(call("File_i"+name, rule, params+" newrequest"))
			}
			if joint {
				add(call("File_"+name+"_begin", rule, params).mode(Split))
				all = append(all, call("File_"+name+"_end", "FILE_END", "file buf status"))
			}
		}
	}
	return group(FileIO, all...)
}

func management() []Function {
	return group(Management,
		call("Comm_dup", "DUPLICATE", "comm newcomm").joint(),
		call("Comm_dup_with_info", "DUPLICATE", "comm info newcomm").joint(),
		call("Comm_idup", "DUPLICATE", "comm newcomm newrequest").joint(),
		call("Comm_idup_with_info", "DUPLICATE", "comm info newcomm newrequest").joint().since4(),
		call("Comm_create", "DERIVE", "comm group newcomm").joint(),
		call("Comm_create_group", "ASSEMBLE", "comm group tag newcomm"),
		call("Comm_create_from_group", "ASSEMBLE", "group text info errhandler newcomm").since4(),
		call("Comm_split", "DERIVE", "comm kind key newcomm").joint(),
		call("Comm_split_type", "DERIVE", "comm kind key info newcomm").joint(),
		call("Comm_set_info", "JOINT", "comm info").joint(),
		call("Comm_free", "FREE_CONTEXT", "oldcomm").joint(),
		call("Comm_disconnect", "FREE_CONTEXT", "oldcomm").joint(),
		call("Cart_create", "DERIVE", "comm length list list reorder newcomm").joint(),
		call("Cart_sub", "DERIVE", "comm list newcomm").joint(),
		call("Graph_create", "DERIVE", "comm length list list reorder newcomm").joint(),
		call("Dist_graph_create", "DERIVE", "comm length list list list list info reorder newcomm").joint(),
		call("Dist_graph_create_adjacent", "DERIVE", "comm length list list length list list info reorder newcomm").joint(),
		call("Intercomm_merge", "DERIVE", "comm key newcomm").joint(),
		// The communicators that these return may hold processes of another job.
		call("Intercomm_create", "CONNECT", "comm leader comm leader tag newcomm").joint(),
		call("Intercomm_create_from_groups", "CONNECT", "group leader group leader text info errhandler newcomm").since4(),
		call("Comm_spawn", "CONNECT", "text argv length info root comm newcomm list").joint(),
		call("Comm_spawn_multiple", "CONNECT", "length argv argv list infos root comm newcomm list").joint(),
		call("Comm_accept", "CONNECT", "text info root comm newcomm").joint(),
		call("Comm_connect", "CONNECT", "text info root comm newcomm").joint(),
		call("Comm_join", "CONNECT", "socket newcomm"),
		call("Open_port", none, "info text"),
		call("Close_port", none, "text"),
		call("Publish_name", none, "text info text"),
		call("Unpublish_name", none, "text info text"),
		call("Lookup_name", none, "text info text"),
	)
}
