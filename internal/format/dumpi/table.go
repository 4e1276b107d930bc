package dumpi

// table has every kind of record: what it does, its numbers and names, and its arguments in the file's order.
//
// A bare argument is an int32. After a colon, q is an int64, b a byte, s a string, S statuses, R a request and O an
// operation; the other capitals are 16-bit handles of a Communicator, Group, Window, File, iNfo, Error handler, Key
// or daTatype. [x] is a count and that many x, where i is an int32. What begins with ? is there only at the root.
var table = []struct {
	action               action
	functions, arguments string
}{
	{sends, "0 Send, 3 Bsend, 4 Ssend, 5 Rsend", "count datatype:T dest tag comm:C"},
	{receives, "1 Recv", "count datatype:T source tag comm:C status:S"},
	{plain, "2 Get_count, 175 Status_set_elements", "status:S datatype:T count"},
	{plain, "6 Buffer_attach, 7 Buffer_detach", "size"},
	{sendsLater, "8 Isend, 9 Ibsend, 10 Issend, 11 Irsend", "count datatype:T dest tag comm:C request:R"},
	{preparesSend, "26 Send_init, 27 Bsend_init, 28 Ssend_init, 29 Rsend_init", "count datatype:T dest tag comm:C request:R"},
	{posts, "12 Irecv", "count datatype:T source tag comm:C request:R"},
	{preparesReceive, "30 Recv_init", "count datatype:T source tag comm:C request:R"},
	{endsOne, "13 Wait, 283 MPIO_Wait", "request:R status:S"},
	{endsOne, "14 Test, 282 MPIO_Test", "request:R flag status:S"},
	{plain, "216 Request_get_status", "request:R flag status:S"},
	{freesRequest, "15 Request_free", "request:R"},
	{cancels, "24 Cancel", "request:R"},
	{starts, "31 Start", "request:R"},
	{plain, "169 Grequest_complete", "request:R"},
	{startsOther, "170 Grequest_start", "request:R"},
	{endsAny, "16 Waitany", "count requests:[R] index status:S"},
	{endsAny, "17 Testany", "count requests:[R] index flag status:S"},
	{endsAll, "18 Waitall, 285 MPIO_Waitall", "count requests:[R] statuses:S"},
	{endsAll, "19 Testall, 284 MPIO_Testall", "count requests:[R] flag statuses:S"},
	{endsSome, "20 Waitsome, 21 Testsome, 288 MPIO_Waitsome, 289 MPIO_Testsome",
		"count requests:[R] outcount indices:[i] statuses:S"},
	{probes, "22 Iprobe", "source tag comm:C flag status:S"},
	{probes, "23 Probe", "source tag comm:C status:S"},
	{plain, "25 Test_cancelled", "status:S cancelled"},
	{starts, "32 Startall", "count requests:[R]"},
	{exchanges, "33 Sendrecv", "sendcount sendtype:T dest sendtag recvcount recvtype:T source recvtag comm:C status:S"},
	{exchanges, "34 Sendrecv_replace", "count datatype:T dest sendtag source recvtag comm:C status:S"},
	{changesType, "35 Type_contiguous", "count oldtype:T newtype:T"},
	{changesType, "36 Type_vector, 37 Type_hvector, 219 Type_create_hvector", "count blocklength stride oldtype:T newtype:T"},
	{changesType, "38 Type_indexed, 39 Type_hindexed", "count lengths:[i] indices:[i] oldtype:T newtype:T"},
	{changesType, "40 Type_struct", "count lengths:[i] indices:[i] oldtypes:[T] newtype:T"},
	{plain, "41 Address, 204 Get_address", "address"},
	{plain, "42 Type_extent", "datatype:T extent"},
	{changesType, "43 Type_size", "datatype:T size"},
	{plain, "44 Type_lb", "datatype:T lb"},
	{plain, "45 Type_ub", "datatype:T ub"},
	{plain, "46 Type_commit", "datatype:T"},
	{changesType, "47 Type_free", "datatype:T"},
	{plain, "48 Get_elements", "status:S datatype:T elements"},
	{plain, "49 Pack", "incount datatype:T outcount position.in position.out comm:C"},
	{plain, "50 Unpack", "incount position.in position.out outcount datatype:T comm:C"},
	{plain, "51 Pack_size", "incount datatype:T comm:C size"},
	{barrier, "52 Barrier", "comm:C"},
	{frees, "87 Comm_free, 132 Comm_disconnect", "comm:C"},
	{broadcasts, "53 Bcast", "count datatype:T root comm:C"},
	{gathers, "54 Gather", "commrank sendcount sendtype:T root comm:C ?recvcount ?recvtype:T"},
	{gathers, "55 Gatherv", "commrank commsize sendcount sendtype:T root comm:C ?recvcounts:[i] ?displs:[i] recvtype:T"},
	{scatters, "56 Scatter", "commrank recvcount recvtype:T root comm:C ?sendcount ?sendtype:T"},
	{scatters, "57 Scatterv", "commrank commsize sendtype:T recvcount recvtype:T root comm:C ?sendcounts:[i] ?displs:[i]"},
	{gathersAll, "58 Allgather", "sendcount sendtype:T recvcount recvtype:T comm:C"},
	{exchangesAll, "60 Alltoall", "sendcount sendtype:T recvcount recvtype:T comm:C"},
	{gathersAll, "59 Allgatherv", "commsize sendcount sendtype:T recvcounts:[i] displs:[i] recvtype:T comm:C"},
	{exchangesAll, "61 Alltoallv",
		"commsize sendcounts:[i] senddispls:[i] sendtype:T recvcounts:[i] recvdispls:[i] recvtype:T comm:C"},
	{reduces, "62 Reduce", "count datatype:T op:O root comm:C"},
	{plain, "63 Op_create", "commute op:O"},
	{plain, "64 Op_free", "op:O"},
	{reducesAll, "65 Allreduce", "count datatype:T op:O comm:C"},
	{scans, "67 Scan", "count datatype:T op:O comm:C"},
	{scansOthers, "156 Exscan", "count datatype:T op:O comm:C"},
	{reducesAndScatters, "66 Reduce_scatter", "commsize recvcounts:[i] datatype:T op:O comm:C"},
	{plain, "68 Group_size", "group:G size"},
	{plain, "69 Group_rank", "group:G rank"},
	{plain, "70 Group_translate_ranks", "group1:G count ranks1:[i] group2:G ranks2:[i]"},
	{plain, "71 Group_compare", "group1:G group2:G result:b"},
	{takesGroup, "72 Comm_group, 90 Comm_remote_group", "comm:C group:G"},
	{makesGroup, "73 Group_union, 74 Group_intersection, 75 Group_difference", "group1:G group2:G newgroup:G"},
	{makesGroup, "76 Group_incl, 77 Group_excl", "group:G count ranks:[i] newgroup:G"},
	{makesGroup, "78 Group_range_incl, 79 Group_range_excl", "group:G count ranges:[[i]] newgroup:G"},
	{plain, "80 Group_free", "group:G"},
	{describes, "81 Comm_size, 89 Comm_remote_size", "comm:C size"},
	{describes, "82 Comm_rank", "comm:C rank"},
	{plain, "83 Comm_compare", "comm1:C comm2:C result:b"},
	{copies, "84 Comm_dup", "oldcomm:C newcomm:C"},
	{selects, "85 Comm_create", "oldcomm:C group:G newcomm:C"},
	{splits, "86 Comm_split", "oldcomm:C color key newcomm:C"},
	{plain, "88 Comm_test_inter", "comm:C inter"},
	{links, "91 Intercomm_create", "localcomm:C localleader remotecomm:C remoteleader tag newcomm:C"},
	{merges, "92 Intercomm_merge", "comm:C high newcomm:C"},
	{plain, "93 Keyval_create, 94 Keyval_free", "key:K"},
	{plain, "95 Attr_put, 97 Attr_delete", "comm:C key"},
	{plain, "96 Attr_get", "comm:C key flag"},
	{plain, "98 Topo_test", "comm:C topo:b"},
	{laysGrid, "99 Cart_create", "oldcomm:C ndim dims:[i] periods:[i] reorder newcomm:C"},
	{plain, "100 Dims_create", "nodes ndim dims.in:[i] dims.out:[i]"},
	{laysGrid, "101 Graph_create", "numedges oldcomm:C nodes index:[i] edges:[i] reorder newcomm:C"},
	{plain, "102 Graphdims_get", "comm:C nodes edges"},
	{plain, "103 Graph_get", "totedges totnodes comm:C maxindex maxedges index:[i] edges:[i]"},
	{plain, "104 Cartdim_get", "comm:C ndim"},
	{plain, "105 Cart_get", "ndim comm:C maxdims dims:[i] periods:[i] coords:[i]"},
	{plain, "106 Cart_rank", "ndim comm:C coords:[i] rank"},
	{plain, "107 Cart_coords", "ndim comm:C rank maxdims coords:[i]"},
	{plain, "108 Graph_neighbors_count", "comm:C rank nneigh"},
	{plain, "109 Graph_neighbors", "nneigh comm:C rank maxneighbors neighbors:[i]"},
	{plain, "110 Cart_shift", "comm:C direction displ source dest"},
	{cutsGrid, "111 Cart_sub", "ndim oldcomm:C remain_dims:[i] newcomm:C"},
	{plain, "112 Cart_map", "comm:C ndim dims:[i] period:[i] newrank"},
	{plain, "113 Graph_map", "numedges comm:C nodes index:[i] edges:[i] newrank"},
	{plain, "114 Get_processor_name", "name:s resultlen"},
	{plain, "115 Get_version", "version subversion"},
	{plain, "116 Errhandler_create, 119 Errhandler_free, 196 Comm_create_errhandler, 199 File_create_errhandler, 227 Win_create_errhandler",
		"errhandler:E"},
	{plain, "117 Errhandler_set, 118 Errhandler_get, 197 Comm_get_errhandler, 198 Comm_set_errhandler", "comm:C errhandler:E"},
	{plain, "120 Error_string", "errorcode errorstring:s resultlen"},
	{plain, "121 Error_class", "errorcode errorclass"},
	{plain, "122 Wtime, 123 Wtick, 203 Free_mem", ""},
	{finalises, "125 Finalize", ""},
	{initialises, "124 Init", "argv:[s]"},
	{plain, "126 Initialized", "result"},
	{plain, "127 Abort, 160 Comm_call_errhandler", "comm:C errorcode"},
	{plain, "129 Close_port", "portname:s"},
	{connects, "130 Comm_accept, 131 Comm_connect", "portname:s info:N root oldcomm:C newcomm:C"},
	{findsParent, "133 Comm_get_parent", "parent:C"},
	{joinsSocket, "134 Comm_join", "fd comm:C"},
	{connects, "135 Comm_spawn", "oldcommrank root oldcomm:C newcomm:C ?command:s ?argv:[s] ?maxprocs ?info:N ?errcodes:[i]"},
	{connects, "136 Comm_spawn_multiple",
		"totprocs oldcommrank root oldcomm:C newcomm:C ?count ?commands:[s] ?argvs:[[s]] ?maxprocs:[i] ?info:[N] ?errcodes:[i]"},
	{plain, "137 Lookup_name, 139 Publish_name, 140 Unpublish_name", "servicename:s info:N portname:s"},
	{plain, "138 Open_port", "info:N portname:s"},
	{accumulates, "141 Accumulate", "origincount origintype:T targetrank targetdisp targetcount targettype:T op:O win:W"},
	{gets, "142 Get", "origincount origintype:T targetrank targetdisp targetcount targettype:T win:W"},
	{puts, "143 Put", "origincount origintype:T targetrank targetdisp targetcount targettype:T win:W"},
	{synchronises, "144 Win_complete, 154 Win_wait", "win:W"},
	{frees, "147 Win_free", "win:W"},
	{copies, "145 Win_create", "size dispunit info:N comm:C win:W"},
	{joins, "146 Win_fence", "assertion:b win:W"},
	{takesGroup, "148 Win_get_group", "win:W group:G"},
	{synchronises, "149 Win_lock", "locktype:b winrank assertion:b win:W"},
	{synchronises, "150 Win_post, 151 Win_start", "group:G assertion:b win:W"},
	{synchronises, "152 Win_test", "win:W flag"},
	{synchronises, "153 Win_unlock", "winrank win:W"},
	{exchangesAll, "155 Alltoallw",
		"commsize sendcounts:[i] senddispls:[i] sendtypes:[T] recvcounts:[i] recvdispls:[i] recvtypes:[T] comm:C"},
	{plain, "157 Add_error_class", "errorclass"},
	{plain, "158 Add_error_code", "errorclass errorcode"},
	{plain, "159 Add_error_string", "errorcode errorstring:s"},
	{plain, "161 Comm_create_keyval, 163 Comm_free_keyval, 176 Type_create_keyval, 179 Type_free_keyval, 188 Win_create_keyval, 190 Win_free_keyval",
		"keyval:K"},
	{plain, "162 Comm_delete_attr, 166 Comm_set_attr", "comm:C keyval:K"},
	{plain, "164 Comm_get_attr", "comm:C keyval:K flag"},
	{plain, "165 Comm_get_name", "comm:C name:s resultlen"},
	{describes, "167 Comm_set_name", "comm:C name:s"},
	{plain, "168 File_call_errhandler", "file:F errorcode"},
	{initialises, "171 Init_thread", "argv:[s] required:b provided:b"},
	{plain, "172 Is_thread_main, 202 Finalized", "flag"},
	{plain, "173 Query_thread", "supported:b"},
	{plain, "174 Status_set_cancelled", "status:S flag"},
	{plain, "177 Type_delete_attr, 184 Type_set_attr", "datatype:T keyval:K"},
	{changesType, "178 Type_dup", "oldtype:T newtype:T"},
	{plain, "180 Type_get_attr", "datatype:T keyval:K flag"},
	{changesType, "181 Type_get_contents",
		"numdatatypes numaddresses numintegers datatype:T maxintegers maxaddresses maxdatatypes arrintegers:[i] arraddresses:[i] arrdatatypes:[T]"},
	{plain, "182 Type_get_envelope", "datatype:T numintegers numaddresses numdatatypes combiner:b"},
	{plain, "183 Type_get_name", "datatype:T name:s resultlen"},
	{plain, "185 Type_set_name", "datatype:T name:s"},
	{changesType, "186 Type_match_size", "typeclass:b size datatype:T"},
	{plain, "187 Win_call_errhandler", "win:W errorcode"},
	{plain, "189 Win_delete_attr, 193 Win_set_attr", "win:W keyval:K"},
	{plain, "191 Win_get_attr", "win:W keyval:K flag"},
	{plain, "192 Win_get_name", "win:W name:s resultlen"},
	{describes, "194 Win_set_name", "win:W name:s"},
	{plain, "195 Alloc_mem", "size info:N"},
	{plain, "200 File_get_errhandler, 201 File_set_errhandler", "file:F errhandler:E"},
	{plain, "205 Info_create, 208 Info_free", "info:N"},
	{plain, "206 Info_delete", "info:N key:s"},
	{plain, "207 Info_dup", "oldinfo:N newinfo:N"},
	{plain, "209 Info_get", "info:N key:s valuelength value:s flag"},
	{plain, "210 Info_get_nkeys", "info:N nkeys"},
	{plain, "211 Info_get_nthkey", "info:N n key:s"},
	{plain, "212 Info_get_valuelen", "info:N key:s valuelen flag"},
	{plain, "213 Info_set", "info:N key:s value:s"},
	{plain, "214 Pack_external", "datarep:s incount intype:T outcount position.in position.out"},
	{plain, "215 Pack_external_size", "datarep:s incount datatype:T size"},
	{changesType, "217 Type_create_darray",
		"size rank ndims gsizes:[i] distribs:[b] dargs:[i] psizes:[i] order:b oldtype:T newtype:T"},
	{changesType, "218 Type_create_hindexed", "count blocklengths:[i] displacements:[i] oldtype:T newtype:T"},
	{changesType, "220 Type_create_indexed_block", "count blocklength displacements:[i] oldtype:T newtype:T"},
	{changesType, "221 Type_create_resized", "oldtype:T lb extent newtype:T"},
	{changesType, "222 Type_create_struct", "count blocklengths:[i] displacements:[i] oldtypes:[T] newtype:T"},
	{changesType, "223 Type_create_subarray", "ndims sizes:[i] subsizes:[i] starts:[i] order:b oldtype:T newtype:T"},
	{plain, "224 Type_get_extent, 225 Type_get_true_extent", "datatype:T lb extent"},
	{plain, "226 Unpack_external", "datarep:s insize position.in position.out outcount datatype:T"},
	{plain, "228 Win_get_errhandler, 229 Win_set_errhandler", "win:W errhandler:E"},
	{copies, "230 File_open", "comm:C filename:s amode:b info:N file:F"},
	{frees, "231 File_close", "file:F"},
	{joins, "281 File_sync", "file:F"},
	{plain, "232 File_delete", "filename:s info:N"},
	{joins, "233 File_set_size, 234 File_preallocate", "file:F size:q"},
	{plain, "235 File_get_size", "file:F size:q"},
	{takesGroup, "236 File_get_group", "file:F group:G"},
	{plain, "237 File_get_amode", "file:F amode:b"},
	{joins, "238 File_set_info", "file:F info:N"},
	{plain, "239 File_get_info", "file:F info:N"},
	{joins, "240 File_set_view", "file:F offset:q hosttype:T filetype:T datarep:s info:N"},
	{plain, "241 File_get_view", "file:F offset:q hosttype:T filetype:T datarep:s"},
	{movesData, "242 File_read_at, 243 File_read_at_all, 244 File_write_at, 245 File_write_at_all",
		"file:F offset:q count datatype:T status:S"},
	{movesData, "246 File_iread_at, 247 File_iwrite_at", "file:F offset:q count datatype:T request:R"},
	{movesData, "248 File_read, 249 File_read_all, 250 File_write, 251 File_write_all, 257 File_read_shared, 258 File_write_shared, 261 File_read_ordered, 262 File_write_ordered",
		"file:F count datatype:T status:S"},
	{movesData, "252 File_iread, 253 File_iwrite, 259 File_iread_shared, 260 File_iwrite_shared",
		"file:F count datatype:T request:R"},
	{plain, "254 File_seek", "file:F offset:q whence:b"},
	{joins, "263 File_seek_shared", "file:F offset:q whence:b"},
	{plain, "255 File_get_position, 264 File_get_position_shared", "file:F offset:q"},
	{plain, "256 File_get_byte_offset", "file:F offset:q bytes:q"},
	{movesData, "265 File_read_at_all_begin, 267 File_write_at_all_begin", "file:F offset:q count datatype:T"},
	{endsSplit, "266 File_read_at_all_end, 268 File_write_at_all_end, 270 File_read_all_end, 272 File_write_all_end, 274 File_read_ordered_end, 276 File_write_ordered_end",
		"file:F status:S"},
	{movesData, "269 File_read_all_begin, 271 File_write_all_begin, 273 File_read_ordered_begin, 275 File_write_ordered_begin",
		"file:F count datatype:T"},
	{plain, "277 File_get_type_extent", "file:F datatype:T extent"},
	{plain, "278 Register_datarep", "name:s"},
	{joins, "279 File_set_atomicity", "file:F flag"},
	{plain, "280 File_get_atomicity", "file:F flag"},
	{endsAny, "286 MPIO_Testany", "count requests:[R] flag index statuses:S"},
	{endsAny, "287 MPIO_Waitany", "count requests:[R] index statuses:S"},
	{entersFunction, "291 Function_enter", "fn:q"},
	{leavesFunction, "292 Function_exit", "fn:q"},
}

// formerly has the arguments that differed before some version, oldest last. The ! marks a spare int32 after a count.
var formerly = []struct {
	before    version
	function  string
	arguments string
}{
	{version{0, 6, 9}, "MPI_Type_struct", "count lengths:[i] indices oldtypes:[T] newtype:T"},
	{version{0, 6, 8}, "MPI_Cart_get", "ndim comm:C maxdims dims:[i] periods:[i] coords"},
	{version{0, 6, 2}, "MPI_Init", "argv:![s]"},
}

// Statuses have had a tag since this version.
var statusTagsSince = version{0, 6, 3}

// action is what a record means beyond being a call.
type action uint8

const (
	plain action = iota
	initialises
	finalises
	entersFunction
	leavesFunction
	changesType
	takesGroup // of a communicator, window or file
	makesGroup // from others
	describes  // tells an object's size or name, or this rank's place in it

	sends
	sendsLater
	preparesSend
	receives
	posts
	preparesReceive
	exchanges
	probes

	starts
	startsOther // a request that moves nothing
	cancels
	freesRequest
	endsOne
	endsAll
	endsAny
	endsSome

	joins // a collective call with no payload
	barrier
	broadcasts
	reduces
	reducesAll
	scans
	scansOthers
	reducesAndScatters
	gathers
	scatters
	gathersAll
	exchangesAll

	copies // makes a communicator, window or file of the same members
	selects
	splits
	laysGrid // or a graph
	cutsGrid
	links
	merges
	connects
	joinsSocket
	findsParent
	frees

	puts
	gets
	accumulates
	synchronises
	movesData // to or from a file
	endsSplit
)
