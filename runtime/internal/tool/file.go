package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"

	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
)

// maxEditable bounds a file that the gateway holds in memory to change it.
const maxEditable = 16 << 20

// maxDiff bounds the diff that is shown of one call, and maxCompared the files for which there is one.
const maxDiff, maxCompared = 8 << 10, 1 << 20

// files are those of one sandbox, as its commands see them.
type files struct {
	*runner.Files
	place runner.Place
	// diff collects what has been changed in a project, for the user to see.
	diff *strings.Builder
}

// withFiles passes use the files of the target that a call names, and masks secrets in what use returns.
func (s sandboxed) withFiles(ctx context.Context, call Call, args targetArgs, use func(files) (Result, error)) (result Result, err error) {
	if call.Target, err = args.choose(s.config(), call); err != nil {
		return result, err
	}
	opened, err := s.runner.Files(ctx, call.Place)
	if err != nil {
		return result, err
	}
	defer opened.Release()
	var diff strings.Builder
	result, err = use(files{opened, call.Place, &diff})
	result.Details = detailsOf(opened.Lease())
	if diff.Len() > 0 {
		result.Details.Diff = strings.TrimSuffix(text.Shorten(clean(s.runner.Mask(diff.String())), maxDiff), "\n") + "\n"
	}
	return masked(s.config().Targets[call.Target], result, err)
}

// mayHaveActed reports whether an earlier gateway may have made a call's change, which must not be made twice.
func (s sandboxed) mayHaveActed(call Call, args targetArgs) bool {
	call.Target, _ = args.choose(s.config(), call) // withFiles reports the error
	return s.runner.MayHaveActed(call.Place, call.Stored)
}

// masked hides a target's secrets in a result. The guest hides them only in the output of commands.
func masked(target config.Target, result Result, err error) (Result, error) {
	secrets := secret.NewSet(target.SecretValues()...)
	mask := func(text string) string {
		if masked := secrets.Mask(text); masked != text {
			return joinLines(masked, "[*** hides a secret. The real text differs there, so match only the text around it.]")
		}
		return text
	}
	result.Text = mask(result.Text)
	if err != nil {
		err = errors.New(mask(err.Error()))
	}
	return result, err
}

// fileArgs name the file of a call.
type fileArgs struct {
	targetArgs
	Path string `json:"path,omitempty" alias:"filePath file fileName" jsonschema:"Required. Relative to the workspace, or absolute."`
}

// withFile is like withFiles, for a call that names one file.
func (s sandboxed) withFile(ctx context.Context, call Call, args fileArgs, use func(f files, path string) (Result, error)) (Result, error) {
	path := args.Path
	if path == "" {
		return Result{}, errors.New("path is missing: name the file")
	}
	return s.withFiles(ctx, call, args.targetArgs, func(f files) (Result, error) { return use(f, path) })
}

// A textFile is a whole file in memory. If its mode is 0, writing it keeps the mode of the file that it replaces.
type textFile struct {
	text string
	mode fs.FileMode
	// encoding, if set, is how the text is stored.
	encoding encoding.Encoding
}

func (f files) read(ctx context.Context, path string) (textFile, error) {
	file, info, err := f.open(ctx, path)
	if err != nil {
		return textFile{}, err
	}
	defer file.Close()
	if info.Size > maxEditable {
		return textFile{}, fmt.Errorf("%s is over %d MiB: change it with a command", path, maxEditable>>20)
	}
	content, err := io.ReadAll(file)
	decoded, stored := decodeUTF16(string(content))
	return textFile{decoded, info.Mode, stored}, err
}

func (f files) write(ctx context.Context, path string, file textFile) (err error) {
	diff := f.diffTo(ctx, path, file.text)
	if file.encoding != nil {
		if file.text, err = file.encoding.NewEncoder().String(file.text); err != nil {
			return err
		}
	}
	if err := f.WriteFile(ctx, path, file.mode, strings.NewReader(file.text), int64(len(file.text))); err != nil {
		return err
	}
	f.diff.WriteString(diff)
	return nil
}

// diffTo compares a file of a project with the text that it is about to get.
func (f files) diffTo(ctx context.Context, path, after string) string {
	if !f.InProject() || len(after) > maxCompared {
		return ""
	}
	before, err := f.read(ctx, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) || len(before.text) > maxCompared {
		return ""
	}
	return udiff.Unified(path, path, before.text, after)
}

type writeArgs struct {
	fileArgs
	Content string `json:"content" alias:"text data fileText"`
}

func (s sandboxed) writeTool() Tool {
	const description = "Create or replace a file, and any directories above it."
	return New("write", description, func(ctx context.Context, call Call, args writeArgs) (Result, error) {
		return s.withFile(ctx, call, args.fileArgs, func(f files, path string) (Result, error) {
			if strings.HasSuffix(path, "/") {
				return Result{}, fmt.Errorf("%s names a directory: name a file in it, or use mkdir", path)
			}
			if err := f.write(ctx, path, textFile{text: args.Content}); err != nil {
				return Result{}, err
			}
			return Result{Text: fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), path)}, nil
		})
	})
}
