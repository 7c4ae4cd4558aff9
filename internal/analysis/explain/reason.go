package explain

import (
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// Reason is one field that takes part in a conflict.
type Reason struct {
	// Object and Field are as the engine read them. Field has a key or an index for each step.
	Object manifest.Ref
	Field  []string
	// Told is the same as the user wrote it, which may be in a custom resource that Object is made from.
	Told report.Cause
}

// Blame makes a reason of a field of an object.
func Blame(object *manifest.Object, field, message string) Reason {
	return Reason{object.Ref, manifest.Steps(field), Cause(object, field, message)}
}

// Told returns a new list of the reasons as a report has them.
func Told(reasons []Reason) []report.Cause {
	causes := make([]report.Cause, len(reasons))
	for i := range reasons {
		causes[i] = reasons[i].Told
	}
	return causes
}

// Cause points at a field of an object.
func Cause(object *manifest.Object, field, message string) report.Cause {
	var made *report.MadeField
	if object.Resource() != nil {
		made = &report.MadeField{Object: object.String(), Field: field}
		object, field = object.WrittenAs(field)
	}
	at := object.Locate(field)
	cause := report.Cause{
		Made:    made,
		Object:  object.String(),
		Field:   field,
		File:    at.File,
		Line:    at.Line,
		Text:    at.Text,
		Message: message,
	}
	if cause.InCluster = object.InCluster(); cause.InCluster && field != "" {
		cause.FieldValue = readable(object.WrittenAt(field))
	}
	return cause
}
