package mpi

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// leftOut lists what is not recorded, on purpose. None of it communicates, waits or touches a file.
var leftOut = map[string]string{
	"conversions between languages": `.*_(c2f|f2c|c2f08|f082c|f082f|f2f08|fromint|toint) Abi_.*`,
	"datatypes and packing": `Type_.* Pack(_size|_external|_external_size)? Unpack(_external)? Get_address Address Aint_(add|diff)
		Register_datarep`,
	"groups, infos and operations": `Group_.* Info_.* Op_.* Reduce_local`,
	"attributes and names":         `Attr_.* Keyval_.* (Comm|Win)_((get|set|delete)_attr|(create|free)_keyval|(get|set)_name)`,
	"errors":                       `Add_error_.* Remove_error_.* Error_.* Errhandler_.* (Comm|Win|File|Session)_(create|get|set|call)_errhandler`,
	"statuses":                     `Status_(get|set)_.* Get_count Get_elements(_x)? Test_cancelled Grequest_complete`,
	"memory and buffers":           `Alloc_mem Free_mem Buffer_attach (Comm|Session)_attach_buffer`,
	"questions about the library": `Finalized Is_thread_main Query_thread Get_(version|library_version|processor_name|hw_resource_info)
		Wtime Wtick Session_get_.* Session_set_info`,
	"questions about communicators": `Comm_(rank|size|compare|group|remote_group|remote_size|test_inter|get_parent|get_info)`,
	"questions about topologies": `Cart_(coords|get|map|rank|shift) Cartdim_get Dims_create Topo_test Graph_(get|map|neighbors|neighbors_count)
		Graphdims_get Dist_graph_neighbors(_count)?`,
	"questions about windows and files": `Win_(get_group|get_info|shared_query)
		File_get_(amode|atomicity|byte_offset|group|info|position|type_extent|view)`,
	"the tool interface": `T_.*`,
}

// cTypes gives the C types that each kind of parameter may have. "count" stands for int, or MPI_Count
// or MPI_Aint in a large-count form. Qualifiers are dropped, and arrays are pointers.
var cTypes = map[string]string{
	"int":   `dest source root tag recvtag length partition partitions assert kind key reorder leader socket level required errorcode`,
	"count": `count sendcount recvcount targetcount unit`, "count*": `sendcounts recvcounts`,
	"MPI_Count": `widecount`, "MPI_Aint": `offset extent`, "MPI_Offset": `offset`,
	"int*":      `flag index indices outcount list argc provided displs size`,
	"MPI_Aint*": `displs`, "MPI_Offset*": `size`, "MPI_Count*": `size`,
	"void*": `buf sendbuf recvbuf`, "char*": `text`, "char**": `argv`, "char***": `argv`,
	"MPI_Datatype": `type sendtype recvtype targettype`, "MPI_Datatype*": `sendtypes recvtypes oldtype`,
	"MPI_Comm": `comm`, "MPI_Comm*": `newcomm oldcomm`, "MPI_Win": `win`, "MPI_Win*": `newwin oldwin`,
	"MPI_File": `file`, "MPI_File*": `newfile oldfile`, "MPI_Session": `session`, "MPI_Session*": `newsession oldsession`,
	"MPI_Request": `request`, "MPI_Request*": `requests newrequest`, "MPI_Status*": `status statuses`,
	"MPI_Info": `info`, "MPI_Info*": `infos`, "MPI_Op": `op`, "MPI_Group": `group`, "MPI_Group*": `oldgroup`, "MPI_Errhandler": `errhandler`,
	"MPI_Message*": `message`, "callback": `callback`,
}

var (
	declaration = regexp.MustCompile(`\b(?:int|double|MPI_\w+)\s+(MPI_[A-Z][a-z_][a-z_0-9]*)\s*\(([^()]*)\)`)
	parameter   = regexp.MustCompile(`^\s*(?:const\s+)?(\w+)\s*(\**)\s*\w*\s*(\[.*)?$`)
)

// declared returns the parameter types of each function in a library's mpi.h.
func declared(t *testing.T, m mpitest.MPI) map[string][]string {
	header := mpitest.Command{Args: m.CC("-E", "-P", "-x", "c", "-"), Env: m.Env(), Stdin: "#include <mpi.h>\n"}.Run(t).MustSucceed(t)
	functions := map[string][]string{}
	for _, match := range declaration.FindAllStringSubmatch(header.Stdout, -1) {
		types := []string{}
		for text := range strings.SplitSeq(match[2], ",") {
			p := parameter.FindStringSubmatch(strings.Join(strings.Fields(text), " "))
			switch {
			case p == nil || p[1] == "void" && p[2] == "": // "..." or no parameters
			case strings.HasSuffix(p[1], "_function"):
				types = append(types, "callback")
			default:
				types = append(types, p[1]+p[2]+strings.Repeat("*", strings.Count(p[3], "[")))
			}
		}
		functions[match[1]] = types
	}
	if len(functions) < 300 {
		t.Fatalf("only %d functions were found in mpi.h", len(functions))
	}
	return functions
}

func fits(param, cType string, large bool) bool {
	base, stars, _ := strings.Cut(cType, "*")
	if base == "int" && !large || large && (base == "MPI_Count" || base == "MPI_Aint") {
		if slices.Contains(strings.Fields(cTypes["count"+cType[len(base):len(cType)-len(stars)]]), param) {
			return true
		}
	}
	return slices.Contains(strings.Fields(cTypes[cType]), param)
}

func TestTableAgreesWithEachHeader(t *testing.T) {
	var patterns []string
	for _, list := range leftOut {
		patterns = append(patterns, strings.Fields(list)...)
	}
	isLeftOut := regexp.MustCompile(`^MPI_(` + strings.Join(patterns, "|") + `)$`).MatchString

	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		header := declared(t, m)
		for name, types := range header {
			base, large := strings.CutSuffix(name, "_c")
			f, known := Lookup(base)
			switch {
			case !known && !isLeftOut(base):
				t.Errorf("%s is neither in the table nor left out on purpose", name)
			case !known:
			case f.Class != Unrecorded && isLeftOut(base):
				t.Errorf("%s is both in the table and left out", name)
			case large && !f.HasLarge:
				t.Errorf("the table lacks %s", name)
			case !slices.EqualFunc(f.Params, types, func(param, cType string) bool { return fits(param, cType, large) }):
				t.Errorf("%s takes %q, and the table says %q", name, types, f.Params)
			}
		}
		for _, f := range Functions() {
			_, present := header[f.Name]
			_, largePresent := header[f.Name+"_c"]
			switch {
			case !present && (!f.Since4 || m.Name == "mpich5"):
				t.Errorf("%s is in the table and not in mpi.h", f.Name)
			case present && f.Since4 && m.Name == "openmpi4":
				t.Errorf("%s is part of MPI 3.1", f.Name)
			case present && m.MPI4 && f.HasLarge != largePresent:
				t.Errorf("the table is wrong about %s_c", f.Name)
			}
		}
	})
}
