package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

type member struct {
	name string
	mode fs.FileMode
	data []byte
}

// modified dates every member, so that an archive does not depend on when it is built.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func tarred(members []member) ([]byte, error) {
	data, err := plainTar(members)
	if err != nil {
		return nil, err
	}
	return gzipped(data)
}

func gzipped(plain []byte) ([]byte, error) {
	var data bytes.Buffer
	compressor := gzip.NewWriter(&data)
	_, err := compressor.Write(plain)
	err = errors.Join(err, compressor.Close())
	return data.Bytes(), err
}

func plainTar(members []member) ([]byte, error) {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, m := range members {
		header := &tar.Header{Name: m.name, Mode: int64(m.mode), Size: int64(len(m.data)), ModTime: modified}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(m.data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return data.Bytes(), err
}

func zipped(members []member) ([]byte, error) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(m.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(m.data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return data.Bytes(), err
}
