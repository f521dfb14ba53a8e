package guestbin

import (
	"cmp"
	"compress/gzip"
	"embed"
	"io"
	"os"
)

// embedded holds bin/GOOS-GOARCH.gz in builds made by the Makefile, and is empty otherwise.
var embedded embed.FS

func extract(platform, path string) error {
	compressed, err := embedded.Open("bin/" + platform + ".gz")
	if err != nil {
		return err
	}
	defer compressed.Close()
	program, err := gzip.NewReader(compressed)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, program)
	return cmp.Or(err, file.Close())
}
