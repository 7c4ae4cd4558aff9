package main

import (
	"fmt"
	"slices"
	"strings"
)

type platform struct{ os, arch string }

var allPlatforms = []platform{
	{"linux", "amd64"}, {"linux", "arm64"},
	{"darwin", "amd64"}, {"darwin", "arm64"},
	{"windows", "amd64"}, {"windows", "arm64"},
}

// choosePlatforms returns those of a list with commas, or all for an empty one.
func choosePlatforms(list string) ([]platform, error) {
	if list == "" {
		return allPlatforms, nil
	}
	var chosen []platform
	for name := range strings.SplitSeq(list, ",") {
		os, arch, _ := strings.Cut(name, "/")
		p := platform{os, arch}
		if !slices.Contains(allPlatforms, p) {
			return nil, fmt.Errorf("%q is not one of %v", name, allPlatforms)
		}
		if !slices.Contains(chosen, p) {
			chosen = append(chosen, p)
		}
	}
	return chosen, nil
}

func (p platform) String() string { return p.os + "/" + p.arch }

func (p platform) program() string {
	if p.os == "windows" {
		return "berth.exe"
	}
	return "berth"
}

func (p platform) archive(members []member) (extension string, data []byte, err error) {
	if p.os == "windows" {
		data, err = zipped(members)
		return ".zip", data, err
	}
	data, err = tarred(members)
	return ".tar.gz", data, err
}
