package manifest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// printed has each layout and each sort of value that kubectl prints.
const printed = `apiVersion: v1
metadata:
  annotations:
    applied: |
      {"kind":"Pod"}

      # not a comment
    long: one line that goes on
      over two
    quoted: 'it''s: here'
    escaped: "a\tb"
    accented: café
  creationTimestamp: "2025-01-02T03:04:05Z"
  deletionTimestamp: null
  managedFields:
  - fieldsV1:
      .: {}
      k:{"type":"Ready"}:
        f:status: {}
spec:
  containers:
  - args:
    - --port=80
    - "10"
    - |-
      two
      lines
    image: example.com:5000/web:1
    resources:
      requests:
        cpu: 100m
  - name: b
  hostPID: true
  priority: -10
  volumes: []
`

// agreeWithParser reports whether the converter took the text.
func agreeWithParser(t *testing.T, text []byte) bool {
	t.Helper()
	converted := new(blockConverter).convert(text)
	if converted == nil {
		return false
	}
	want, err := parse(piece{text: text})
	if err != nil {
		t.Fatalf("%q\nis converted, but the parser says: %v", text, err)
	}
	got, err := parse(piece{text: converted, json: true})
	if err != nil || !bytes.Equal(got.root.json(), want.root.json()) {
		t.Fatalf("%q\ngives %s (%v)\n want %s", text, converted, err, want.root.json())
	}
	return true
}

func TestConverterAgreesWithParser(t *testing.T) {
	if !agreeWithParser(t, []byte(printed)) {
		t.Fatal("what kubectl prints is not converted")
	}
	random, converted := rand.New(rand.NewPCG(1, 0)), 0
	marks := strings.Split(" |  |\n|\n  |- |-|:|: |#| #|\"|'|\\|&a |*a|!|>|[|]|{|}|,|?|\t|~|yes|0x1|1e3|<<: |.|é|%|@", "|")
	const rounds = 4000
	for range rounds {
		text := []byte(printed)
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text) - 4)
			text = slices.Replace(text, at, at+random.IntN(4), []byte(marks[random.IntN(len(marks))])...)
		}
		if agreeWithParser(t, text) {
			converted++
		}
	}
	if converted < rounds/10 {
		t.Errorf("only %d of %d mutants are converted", converted, rounds)
	}
}

func FuzzConverter(f *testing.F) {
	f.Add([]byte(printed))
	f.Add([]byte("a:\n- b: c\n  d:\n  - e\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		// The splitter ends every line alike, and cuts at the marks of a document.
		if bytes.HasSuffix(text, []byte("\n")) && !bytes.Contains(text, []byte("\r")) &&
			!bytes.Contains(text, []byte("---")) && !bytes.Contains(text, []byte("...")) {
			agreeWithParser(t, text)
		}
	})
}
