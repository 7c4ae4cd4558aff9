// Package manifest turns bytes into Kubernetes objects that know their file
// and line, with the API's defaults applied and placement fields validated.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"runtime"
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
	in, err := openText(r, opts.Role.maxBytes())
	if err != nil {
		return nil, &Error{File: name, Cause: err.Error()}
	}
	opts.Editable = opts.Editable && !in.zipped
	reading := startReading(name, opts, in.large)
	return reading.finish(in.split(reading.add))
}

const (
	// batchBytes is the unit of work of a decoder, and of compression.
	batchBytes = 128 << 10
	// unpackedBatches is how much of an input stays parsed, for fields to be found fast.
	unpackedBatches = 8
)

var errStopped = errors.New("an earlier document could not be read")

// reading spreads the pieces of one input over all cores, and puts their
// objects back in order.
type reading struct {
	file      string
	opts      Options
	hasty     bool
	batches   []*batch
	open      *batch
	pieces    int
	queue     chan *batch
	workers   sync.WaitGroup
	failed    atomic.Bool
	expansion atomic.Int64
}

// batch is a run of pieces that share one buffer, and what came of them.
type batch struct {
	text   *archive
	pieces []*excerpt
	outcome
	// waiting is true when an item needs the kind of its list, which comes after it.
	waiting bool
}

func startReading(file string, opts Options, hasty bool) *reading {
	cores := runtime.GOMAXPROCS(0)
	r := &reading{file: file, opts: opts, hasty: hasty && opts.Role == Cluster, queue: make(chan *batch, 2*cores)}
	for range cores {
		r.workers.Go(func() {
			d := r.newDecoder()
			for b := range r.queue {
				d.decodeBatch(b, false)
				if b.broken() {
					r.failed.Store(true)
				}
			}
		})
	}
	return r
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
		r.open = &batch{text: newArchive(r.file, len(r.batches) >= unpackedBatches)}
		r.batches = append(r.batches, r.open)
	}
	r.open.pieces = append(r.open.pieces, r.open.text.add(p))
	if len(r.open.text.plain) >= batchBytes {
		r.queue <- r.open
		r.open = nil
	}
	return nil
}

func (r *reading) finish(splitErr error) (*Set, error) {
	if r.open != nil {
		r.queue <- r.open
	}
	close(r.queue)
	r.workers.Wait()

	var all outcome
	for _, b := range r.batches {
		if b.waiting && splitErr == nil {
			r.newDecoder().decodeBatch(b, true)
		}
		all.append(b.outcome)
		// Later batches were read or not as the race went, so they are not reported.
		if all.broken() {
			splitErr = nil
			break
		}
	}
	if r.expansion.Load() > maxAliasBytes {
		return nil, &Error{
			File:  r.file,
			Cause: fmt.Sprintf("aliases add more than %d MiB to this file, which is the limit", maxAliasBytes/mebibyte),
		}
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
	for _, e := range o.errors {
		if !e.foreign {
			return true
		}
	}
	return false
}
