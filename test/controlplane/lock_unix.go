//go:build unix

package controlplane

import (
	"errors"
	"os"
	"syscall"
)

// lock waits until no other process holds the file, so that one download serves all.
func lock(path string) (unlock func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil
}
