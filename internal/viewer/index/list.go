package index

import (
	"encoding/json"
	"strconv"
)

// List is a slice that is never null in JSON.
type List[T any] []T

// MarshalJSON writes [] for nil.
func (l List[T]) MarshalJSON() ([]byte, error) { return json.Marshal(append([]T{}, l...)) }

// Numbers are the bulk of an answer.
type Numbers []int64

// AppendJSON is several times quicker than encoding/json.
func (n Numbers) AppendJSON(data []byte) []byte {
	data = append(data, '[')
	for i, number := range n {
		if i > 0 {
			data = append(data, ',')
		}
		data = strconv.AppendInt(data, number, 10)
	}
	return append(data, ']')
}

// MarshalJSON writes [] for nil.
func (n Numbers) MarshalJSON() ([]byte, error) { return n.AppendJSON(nil), nil }
