package report

import (
	"encoding/json"
	"io"

	"github.com/tracegap/tracegap/internal/plain"
)

func writeJSON(w io.Writer, result any) error {
	data, err := json.MarshalIndent(result, "", "  ")
	if err == nil {
		_, err = w.Write(append(plain.JSON(data), '\n'))
	}
	return err
}
