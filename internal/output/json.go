package output

import (
	"bufio"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/input/manifest"
)

// jsonOptions reads struct tags as encoding/json does, but prints a nil list
// as [], and lets the encoder stream instead of holding the whole document.
var jsonOptions = json.JoinOptions(
	json.Deterministic(true),
	jsonv1.OmitEmptyWithLegacySemantics(true),
	jsontext.AllowInvalidUTF8(true),
)

func writeJSON[Document any](out *bufio.Writer, doc *Document) error {
	if err := json.MarshalWrite(jsonEscaper{out}, doc, jsonOptions, jsontext.WithIndent("  ")); err != nil {
		return err
	}
	return out.WriteByte('\n')
}

// jsonEscaper writes as escapes the control characters that JSON lets stand. The encoder hands it whole tokens.
type jsonEscaper struct{ out *bufio.Writer }

func (e jsonEscaper) Write(text []byte) (int, error) {
	_, err := e.out.Write(manifest.EscapeJSON(text))
	return len(text), err
}
