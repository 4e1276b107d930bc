package parquet

// The rows of the tables, which docs/parquet.md describes. A column that has been released keeps its name, type and
// meaning for good. A pointer is nil for what is unknown.
type (
	callRow struct {
		Rank       int32  `parquet:"rank"`
		Thread     int32  `parquet:"thread"`
		ID         int64  `parquet:"call_id"`
		Parent     *int64 `parquet:"parent_id"`
		Depth      *int32 `parquet:"depth"`
		Kind       string `parquet:"kind,dict"`
		Name       string `parquet:"name,dict"`
		Paradigm   string `parquet:"paradigm,dict"`
		Site       *int32 `parquet:"site"`
		Start      *int64 `parquet:"start_ns"`
		End        *int64 `parquet:"end_ns"`
		Duration   *int64 `parquet:"duration_ns"`
		Self       *int64 `parquet:"self_time_ns"`
		Calls      int64  `parquet:"calls"`
		Time       *int64 `parquet:"time_ns"`
		Sent       *int64 `parquet:"bytes_sent"`
		Received   *int64 `parquet:"bytes_received"`
		Clipped    bool   `parquet:"clipped"`
		Unreturned bool   `parquet:"unreturned"`
	}

	messageRow struct {
		Sender   *int32 `parquet:"sender"`
		Receiver *int32 `parquet:"receiver"`
		object
		Tag      *int32 `parquet:"tag"`
		Sent     *int64 `parquet:"bytes_sent"`
		Received *int64 `parquet:"bytes_received"`

		SendThread *int32  `parquet:"send_thread"`
		SendName   *string `parquet:"send_name,dict"`
		SendSite   *int32  `parquet:"send_site"`
		SendStart  *int64  `parquet:"send_start_ns"`
		SendWait   *int64  `parquet:"send_wait_start_ns"`
		SendEnd    *int64  `parquet:"send_end_ns"`

		ReceiveThread *int32  `parquet:"receive_thread"`
		ReceiveName   *string `parquet:"receive_name,dict"`
		ReceiveSite   *int32  `parquet:"receive_site"`
		ReceiveStart  *int64  `parquet:"receive_start_ns"`
		ReceiveWait   *int64  `parquet:"receive_wait_start_ns"`
		ReceiveEnd    *int64  `parquet:"receive_end_ns"`

		Status  string  `parquet:"status,dict"`
		Cause   *string `parquet:"cause,dict"`
		Counted bool    `parquet:"counted"`
	}

	collectiveRow struct {
		Rank   int32   `parquet:"rank"`
		Thread int32   `parquet:"thread"`
		Name   *string `parquet:"name,dict"`
		Site   *int32  `parquet:"site"`
		object
		Number     *int64 `parquet:"number"`
		Repetition int32  `parquet:"repetition"`
		Size       *int32 `parquet:"size"`
		Root       *int32 `parquet:"root"`
		Start      *int64 `parquet:"start_ns"`
		Wait       *int64 `parquet:"wait_start_ns"`
		End        *int64 `parquet:"end_ns"`
		LastStart  *int64 `parquet:"last_start_ns"`
		Sent       *int64 `parquet:"bytes_sent"`
		Received   *int64 `parquet:"bytes_received"`
		Status     string `parquet:"status,dict"`
	}

	// operation is what the rows of one_sided and io share.
	operation struct {
		Rank   int32   `parquet:"rank"`
		Thread int32   `parquet:"thread"`
		Call   *int64  `parquet:"call_id"`
		Name   *string `parquet:"name,dict"`
		Site   *int32  `parquet:"site"`
		object
		Op string `parquet:"op,dict"`
		At *int64 `parquet:"at_ns"`
	}

	oneSidedRow struct {
		operation
		Target   *int32 `parquet:"target"`
		Sent     *int64 `parquet:"bytes_sent"`
		Received *int64 `parquet:"bytes_received"`
	}

	ioRow struct {
		operation
		Bytes *int64 `parquet:"bytes"`
	}

	// object has its id as text, since pandas would round a 64-bit number in a column that has nulls.
	object struct {
		Object     *string `parquet:"object,dict"`
		ObjectName *string `parquet:"object_name,dict"`
	}

	metricRow struct {
		Rank        int32   `parquet:"rank"`
		Thread      int32   `parquet:"thread"`
		At          *int64  `parquet:"at_ns"`
		Name        string  `parquet:"name,dict"`
		Unit        *string `parquet:"unit,dict"`
		Accumulated bool    `parquet:"accumulated"`
		Value       float64 `parquet:"value"`
		Integer     *int64  `parquet:"integer_value"`
	}

	rankRow struct {
		Rank     int32   `parquet:"rank"`
		Host     *string `parquet:"host,dict"`
		State    string  `parquet:"state,dict"`
		Threads  int32   `parquet:"threads"`
		Start    *int64  `parquet:"start_ns"`
		End      *int64  `parquet:"end_ns"`
		Paused   *int64  `parquet:"paused_ns"`
		Complete bool    `parquet:"complete"`
	}

	threadRow struct {
		Rank   int32   `parquet:"rank"`
		Thread int32   `parquet:"thread"`
		Kind   string  `parquet:"kind,dict"`
		Name   *string `parquet:"name,dict"`
	}

	siteRow struct {
		Site int32 `parquet:"site"`
		frame
	}

	callerRow struct {
		Site  int32 `parquet:"site"`
		Level int32 `parquet:"level"`
		frame
	}

	frame struct {
		Function *string `parquet:"function,dict"`
		File     *string `parquet:"file,dict"`
		Line     *int32  `parquet:"line"`
		Module   *string `parquet:"module,dict"`
		Offset   *int64  `parquet:"module_offset"`
	}
)
