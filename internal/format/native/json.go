package native

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/rankscope/rankscope/internal/portable"
)

const jsonLimit = 256 << 20

// readJSON looks at the format version first, since a later format may give a key another type.
func readJSON(path string, value any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, jsonLimit+1))
	if err != nil {
		return err
	}
	var versioned struct{ Format int }
	switch err = json.Unmarshal(data, &versioned); {
	case len(data) > jsonLimit:
		err = fmt.Errorf("it is larger than the limit of %d bytes", jsonLimit)
	case err == nil && versioned.Format > Version:
		err = newerError{versioned.Format}
	case err == nil && versioned.Format < 1:
		err = errors.New("it has no format version")
	case err == nil:
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return portable.ReplaceFile(path, append(data, '\n'), 0o666)
}
