// Package api holds berth's exported Go API against testdata/api.txt, a list
// that gains lines and never loses one.
package api
