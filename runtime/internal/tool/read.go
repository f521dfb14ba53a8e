package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/corf-dev/corf/internal/picture"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/internal/skill"
)

const maxLines = 2000

type readArgs struct {
	fileArgs
	Offset int `json:"offset,omitempty" alias:"line startLine from" jsonschema:"The first line, counted from 1."`
	Limit  int `json:"limit,omitempty" alias:"lines" jsonschema:"How many lines."`
}

func (s sandboxed) readTool() Tool {
	const description = "Read a text file, up to 2000 lines or 30 KiB at a time, or look at an image."
	return New("read", description, func(ctx context.Context, call Call, args readArgs) (Result, error) {
		if args.Offset < 0 || args.Limit < 0 {
			return Result{}, errors.New("offset and limit cannot be negative")
		}
		return s.withFile(ctx, call, args.fileArgs, func(f files, path string) (Result, error) {
			first, limit := max(args.Offset, 1), min(cmp.Or(args.Limit, maxLines), maxLines)
			if strings.HasPrefix(path, skill.Mount+"/") {
				if body, dir, err := s.runner.OpenSkill(ctx, f.place, path); err == nil {
					shown, err := page(bufio.NewReaderSize(strings.NewReader(body), maxContent), first, limit)
					return Result{Text: joinLines(shown, "[This skill's files are in "+dir+", and are read-only.]")}, err
				} else if !errors.Is(err, fs.ErrNotExist) {
					return Result{}, err
				}
			}
			file, info, err := f.open(ctx, path)
			if err != nil {
				return Result{}, err
			}
			defer file.Close()
			reader, note := decodeMarked(file)
			start, _ := reader.Peek(512)
			switch kind, isPicture := picture.Kind(start); {
			case isPicture:
				return readImage(reader, kind, info.Size)
			case bytes.IndexByte(start, 0) >= 0:
				return Result{}, fmt.Errorf("%s is not UTF-8 text, but %s: look at it with a command. %s", path, kind, howToConvert)
			}
			shown, err := page(reader, first, limit)
			return Result{Text: joinLines(shown, note)}, err
		})
	})
}

func readImage(file io.Reader, kind string, size int64) (Result, error) {
	if size > picture.MaxInputBytes {
		return Result{}, fmt.Errorf("the image is over %d MiB: scale it down first", picture.MaxInputBytes>>20)
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return Result{}, err
	}
	return Result{Text: fmt.Sprintf("An image (%s, %d bytes).", kind, size), Images: []Image{{MIMEType: kind, Data: data}}}, nil
}

// page returns up to limit lines from line first on, and says how to go on.
func page(reader *bufio.Reader, first, limit int) (string, error) {
	var shown strings.Builder
	for number := 1; ; number++ {
		line, whole, err := readLine(reader)
		switch {
		case err != nil:
			return "", err
		case line == "" && number <= first && first > 1:
			return "", fmt.Errorf("offset %d is past the end: the file has %d lines", first, number-1)
		case line == "":
			return cmp.Or(shown.String(), "(empty file)"), nil
		case number < first:
		case number == first+limit || shown.Len()+len(line) > maxContent:
			return joinLines(shown.String(), fmt.Sprintf("[Lines %d to %d. Go on with offset %d.]", first, number-1, number)), nil
		case !whole:
			return joinLines(text.Finished(line), fmt.Sprintf("[Line %d is cut: see its rest with a command, or go on with offset %d.]", number, number+1)), nil
		default:
			shown.WriteString(line)
		}
	}
}

// readLine returns as much of the next line as the reader's buffer holds, and "" at the end.
func readLine(reader *bufio.Reader) (line string, whole bool, err error) {
	start, err := reader.ReadSlice('\n')
	line, whole = string(start), !errors.Is(err, bufio.ErrBufferFull)
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = reader.ReadSlice('\n')
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return line, whole, err
}
