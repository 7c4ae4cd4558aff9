//go:build !unix

package controlplane

import "errors"

func lock(string) (unlock func(), err error) {
	return nil, errors.New("conda-forge has no Kubernetes server for this system")
}
