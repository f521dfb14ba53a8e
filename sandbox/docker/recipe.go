package docker

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/corf-dev/corf/images"
	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/internal/text"
)

const (
	// defaultImageArg is the build argument that names Corf's default image.
	defaultImageArg  = "CORF_IMAGE"
	customRepository = "corf-custom"
	maxContextFiles  = 20_000
)

var (
	copyInstruction = lazy.Regexp(`(?im)^[ \t]*(COPY|ADD)\s.*`)
	fromDefault     = lazy.Regexp(`(?im)^[ \t]*FROM\s.*\$\{?` + defaultImageArg + `\b`)
)

// A recipe is all that an image is built from.
type recipe struct {
	repository string
	dockerfile string
	context    fs.FS
	files      []*tar.Header // those of context that the engine gets
	extraCA    []byte        // for downloads during the build, and no part of the image
}

func defaultRecipe() recipe { return recipe{repository: "corf-sandbox", dockerfile: images.Sandbox} }

// recipe is read anew each time, since a Dockerfile may change while the gateway runs.
func (b *Backend) recipe() (recipe, error) {
	switch {
	case b.options.Dockerfile != "":
		return readRecipe(b.options.Dockerfile, filepath.Dir(b.options.Dir))
	case b.options.Browser:
		return browserRecipe()
	case b.options.Interpreter:
		return recipe{repository: "corf-interpreter", dockerfile: images.Interpreter}, nil
	}
	return defaultRecipe(), nil
}

func browserRecipe() (recipe, error) {
	dockerfile, err := fs.ReadFile(images.Browser(), "Dockerfile")
	if err != nil {
		return recipe{}, err
	}
	r := recipe{repository: "corf-browser", dockerfile: string(dockerfile), context: images.Browser()}
	r.extraCA, _ = os.ReadFile(os.Getenv("NODE_EXTRA_CA_CERTS")) // optional, for Node too
	return r, r.listContext()
}

func readRecipe(path, stateDir string) (recipe, error) {
	dockerfile, err := os.ReadFile(path)
	if err != nil {
		return recipe{}, fmt.Errorf("cannot read the target's dockerfile: %w", err)
	}
	r := recipe{repository: customRepository, dockerfile: text.Decode(dockerfile)}
	if !r.copiesFiles() {
		return r, nil
	}
	dir := filepath.Dir(path)
	if paths.Contains(dir, stateDir) {
		return r, fmt.Errorf("%s copies files, and its directory holds Corf's state, which the engine must not get: move it and those files into a directory of their own", path)
	}
	r.context = os.DirFS(dir)
	if err := r.listContext(); err != nil {
		return r, fmt.Errorf("reading the build context %s: %w", dir, err)
	}
	return r, nil
}

func (r *recipe) copiesFiles() bool {
	for _, instruction := range copyInstruction().FindAllString(r.dockerfile, -1) {
		if !strings.Contains(instruction, "--from=") {
			return true
		}
	}
	return false
}

func (r *recipe) extendsDefault() bool { return fromDefault().MatchString(r.dockerfile) }

// listContext finds the files that .dockerignore leaves.
func (r *recipe) listContext() error {
	ignoreFile, _ := fs.ReadFile(r.context, ".dockerignore")
	patterns, err := ignorefile.ReadAll(bytes.NewReader(ignoreFile))
	if err != nil {
		return err
	}
	ignore, err := patternmatcher.New(patterns)
	if err != nil {
		return fmt.Errorf(".dockerignore: %w", err)
	}
	return fs.WalkDir(r.context, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." || path == "Dockerfile" || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		switch ignored, err := ignore.MatchesOrParentMatches(path); {
		case ignored && entry.IsDir() && !ignore.Exclusions():
			return fs.SkipDir
		case ignored || err != nil:
			return err
		case len(r.files) == maxContextFiles:
			return fmt.Errorf("it has more than %d files: name those that the image does not need in .dockerignore", maxContextFiles)
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		link, _ := fs.ReadLink(r.context, path)
		header, err := tar.FileInfoHeader(info, link)
		if err != nil {
			return err
		}
		header.Name = path
		r.files = append(r.files, header)
		return nil
	})
}

// name tags the image by its recipe, so that a changed one is built anew.
func (r *recipe) name() (string, error) {
	sum := sha256.New()
	sum.Write([]byte(r.dockerfile))
	if r.extendsDefault() {
		sum.Write([]byte(images.Sandbox))
	}
	for _, file := range r.files {
		fmt.Fprintf(sum, "%q %q %o %d\n", file.Name, file.Linkname, file.Mode, file.Size)
		if err := r.copyContent(sum, file); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%s:%.6x", r.repository, sum.Sum(nil)), nil
}

// writeContext writes the archive that an engine builds from.
func (r *recipe) writeContext(w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, file := range r.files {
		if err := errors.Join(archive.WriteHeader(file), r.copyContent(archive, file)); err != nil {
			return err
		}
	}
	for name, content := range map[string][]byte{"Dockerfile": []byte(r.dockerfile), "extra-ca.crt": r.extraCA} {
		if len(content) == 0 {
			continue
		}
		headerErr := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		if _, err := archive.Write(content); headerErr != nil || err != nil {
			return errors.Join(headerErr, err)
		}
	}
	return archive.Close()
}

func (r *recipe) copyContent(w io.Writer, header *tar.Header) error {
	if header.Typeflag != tar.TypeReg {
		return nil
	}
	file, err := r.context.Open(header.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(w, file, header.Size)
	return err
}
