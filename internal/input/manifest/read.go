// Package manifest turns bytes into Kubernetes objects that know their file
// and line, with the API's defaults applied and placement fields validated.
//
// Every object takes one way: split.go cuts the text into pieces, decode.go makes JSON of
// a piece, and build.go unmarshals that into the kind's Go type. The tree of parse.go gives
// the JSON of any YAML, the lines of fields and the words for mistakes.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Role says what the input is, and so how strictly it is read.
type Role uint8

const (
	// Manifests are about to be applied. What the API server would refuse in a
	// placement field is an error.
	Manifests Role = iota
	// Cluster objects exist already. They are not validated, they are trimmed,
	// and kinds that cannot bear on placement are left out.
	Cluster
)

// Options says how to read.
type Options struct {
	// Namespace is given to objects that name none; empty means "default".
	Namespace string
	Role      Role
	// Editable says that the input is a file under the name given to Read.
	Editable bool
}

// Set is what was read.
type Set struct {
	Objects  []*Object
	Warnings []Warning
	// TestHooks names the Helm test hooks, which an install does not deploy
	// and Objects therefore leaves out.
	TestHooks []Ref
	// Minor is the minor version of the newest kubelet among the Nodes, or 0.
	Minor int
}

// Read reads YAML or JSON, in any of the forms that docs/input.md lists.
// Its error holds one *Error or several; see Errors.
func Read(name string, r io.Reader, opts Options) (*Set, error) {
	set, err := ReadPart(name, r, opts)
	if err != nil {
		return nil, err
	}
	return Join(opts.Role, set)
}

// ReadPart is Read for one of several files, whose sets must then go to Join.
func ReadPart(name string, r io.Reader, opts Options) (*Set, error) {
	in := openText(r, opts.Role.maxBytes())
	if in.load(handWrittenBytes); in.failure() != nil {
		return nil, &Error{File: name, Cause: in.err.Error()}
	}
	opts.Editable = opts.Editable && !in.zipped
	reading := &reading{file: name, idle: make(chan *decoder, runtime.GOMAXPROCS(0))}
	for range cap(reading.idle) {
		d := newDecoder(opts, &reading.expansion)
		d.trusting = opts.Role == Cluster && in.size == handWrittenBytes
		reading.idle <- d
	}
	return reading.finish(split(in, reading.add))
}

const (
	// batchBytes is the unit of work of a decoder, and of compression.
	batchBytes = 128 << 10
	// An input of handWrittenBytes or more is taken for a program's. So much of it stays as it was parsed.
	handWrittenBytes = mebibyte
)

var errStopped = errors.New("an earlier document could not be read")

// reading spreads the pieces of one input over all cores, and puts their objects back in order.
type reading struct {
	file      string
	batches   []*batch
	open      *batch
	pieces    int
	idle      chan *decoder
	busy      sync.WaitGroup
	failed    atomic.Bool
	expansion atomic.Int64
}

// batch is a run of pieces that share one archive, and what came of them.
type batch struct {
	archive *archive
	pieces  []*excerpt
	// packs is true where neither the plain text nor the trees are kept.
	packs bool
	// waiting is true when an item needs the type that its list implies.
	waiting bool
	outcome
}

// add copies a piece into the open batch.
func (r *reading) add(p piece) error {
	if r.failed.Load() || r.expansion.Load() > maxAliasBytes {
		return errStopped
	}
	if r.pieces++; r.pieces > maxObjects {
		return errorAt(p.line, "more than %d objects, which is the limit", maxObjects)
	}
	if r.open == nil {
		r.open = &batch{archive: &archive{file: r.file}, packs: len(r.batches)*batchBytes >= handWrittenBytes}
		if r.batches = append(r.batches, r.open); r.open.packs {
			r.open.archive.text = (*archiveBuffers.Get().(*[]byte))[:0]
		}
	}
	a := r.open.archive
	e := &excerpt{archive: a, start: int32(len(a.text)), line: p.line, json: p.json, itemType: p.itemType}
	a.text = append(a.text, p.text...)
	e.end, r.open.pieces = int32(len(a.text)), append(r.open.pieces, e)
	if len(a.text) >= batchBytes {
		r.decode(r.open, false)
		r.open = nil
	}
	return nil
}

// decode starts on a batch as soon as a decoder is idle.
func (r *reading) decode(b *batch, listsEnded bool) {
	d := <-r.idle
	r.busy.Go(func() {
		if d.decodeBatch(b, listsEnded); b.broken() {
			r.failed.Store(true)
		}
		r.idle <- d
	})
}

func (r *reading) finish(splitErr error) (*Set, error) {
	if r.open != nil {
		r.decode(r.open, false)
	}
	if r.busy.Wait(); splitErr == nil && !r.failed.Load() {
		for _, b := range r.batches {
			if b.waiting {
				r.decode(b, true)
			}
		}
		r.busy.Wait()
	}
	var all outcome
	for _, b := range r.batches {
		all.append(b.outcome)
		// Later batches were read or not as the race went, so they are not reported.
		if all.broken() {
			splitErr = nil
			break
		}
	}
	if r.expansion.Load() > maxAliasBytes {
		const words = "aliases add more than %d MiB to this file, which is the limit"
		return nil, &Error{File: r.file, Cause: fmt.Sprintf(words, maxAliasBytes/mebibyte)}
	}
	if splitErr != nil {
		e := &Error{Cause: splitErr.Error()}
		errors.As(splitErr, &e)
		all.errors = append(all.errors, e)
	}
	if len(all.errors) == 0 {
		return &all.Set, nil
	}
	foreign := !all.broken() && len(all.Objects)+len(all.TestHooks) == 0
	if foreign {
		all.errors = all.errors[:1]
	}
	for _, e := range all.errors {
		e.File, e.foreign = r.file, foreign
	}
	return nil, joinErrors(all.errors)
}

// outcome is what came of some documents.
type outcome struct {
	Set
	errors []*Error
}

func (o *outcome) append(more outcome) {
	o.Objects = append(o.Objects, more.Objects...)
	o.Warnings = append(o.Warnings, more.Warnings...)
	o.TestHooks = append(o.TestHooks, more.TestHooks...)
	o.errors = append(o.errors, more.errors...)
}

// broken reports whether something that is meant as a manifest is wrong.
func (o *outcome) broken() bool {
	return slices.ContainsFunc(o.errors, func(e *Error) bool { return !e.foreign })
}
