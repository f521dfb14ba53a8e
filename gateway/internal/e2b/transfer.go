package e2b

import (
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/gateway/internal/httpjson"
	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/runtime/runner"
)

// maxSignedQuery bounds what anyone can have the gateway hash once for each sandbox. It has room for the longest path, escaped.
const maxSignedQuery = 16 << 10

// serveSigned serves an upload or a download whose address is its only credential. That names
// no sandbox, so the signature is compared with what each sandbox's token would give.
func (s *Server) serveSigned(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*") // such addresses are made for pages, and no cookie counts here
	query, operation := r.URL.Query(), "read"
	switch r.Method {
	case http.MethodOptions:
		w.Header().Set("Access-Control-Allow-Headers", "*")
		return
	case http.MethodPost:
		operation = "write"
	}
	signature, expiration := query.Get("signature"), query.Get("signature_expiration")
	if signature == "" {
		writeError(w, unauthenticated("missing signature query parameter"))
		return
	}
	if len(r.URL.RawQuery) > maxSignedQuery {
		writeError(w, invalid("a signed address has up to %d KiB", maxSignedQuery>>10))
		return
	}
	box := s.fleet.FindByToken(func(token string) bool {
		signed := strings.TrimSuffix(strings.Join([]string{query.Get("path"), operation, query.Get("username"), token, expiration}, ":"), ":")
		sum := sha256.Sum256([]byte(signed))
		return secret.Equal(signature, "v1_"+base64.RawStdEncoding.EncodeToString(sum[:]))
	})
	expires, _ := strconv.ParseInt(expiration, 10, 64) // an invalid time counts as expired
	switch {
	case box == nil:
		writeError(w, unauthenticated("invalid signature"))
	case expiration != "" && expires < time.Now().Unix():
		writeError(w, unauthenticated("signature is already expired"))
	case query.Get("path") == "": // the body would else choose where it is written
		writeError(w, invalid("a signed address needs a path"))
	default:
		serveIn(box, w, r, s.daemon)
	}
}

func download(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox) error {
	files, err := box.Files(r.Context())
	if err != nil {
		return err
	}
	defer files.Release()
	found, err := files.Describe(r.Context(), caller{box, r.URL.Query().Get("username")}.path(r.URL.Query().Get("path")))
	switch {
	case err != nil:
		return err
	case found.Mode.IsDir() || found.TargetIsDir:
		return invalid("path '%s' is a directory", found.Path)
	case found.Mode.Type()&^fs.ModeSymlink != 0:
		return invalid("path '%s' is not a regular file", found.Path)
	}
	content, info, err := files.Open(r.Context(), found.Path)
	if err != nil {
		return err
	}
	defer content.Close()

	// The gateway's origin is the console's too, so a browser must never run what it gets here.
	w.Header().Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(found.Path)), "application/octet-stream"))
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(found.Path)}))
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Accept-Ranges", "bytes")
	w.Header().Set("Last-Modified", info.ModTime.UTC().Format(http.TimeFormat))
	// Several ranges may come in any order, so they are answered with the whole file.
	if ranges := r.Header.Get("Range"); ranges != "" && !strings.Contains(ranges, ",") {
		http.ServeContent(w, r, "", info.ModTime, &skipper{content: content, size: info.Size})
		return nil
	}
	// Clients list several encodings by default, and gzip alone when a program has asked for it. On a fast link it only costs time.
	if r.Header.Get("Accept-Encoding") == "gzip" {
		w.Header().Set("Content-Encoding", "gzip")
		err = copyCompressed(w, content)
	} else {
		w.Header().Set("Content-Length", strconv.FormatInt(info.Size, 10))
		_, err = io.CopyBuffer(struct{ io.Writer }{w}, content, make([]byte, min(max(info.Size, 1), 256<<10)))
	}
	if err != nil {
		panic(http.ErrAbortHandler) // breaks the connection, so that the client sees that the file is incomplete
	}
	return nil
}

// A skipper lets [http.ServeContent] serve one range of a stream, by dropping the bytes before it.
type skipper struct {
	content    io.Reader
	size, skip int64
}

// Seek may be called only before the first Read.
func (s *skipper) Seek(offset int64, whence int) (int64, error) {
	s.skip = offset
	if whence == io.SeekEnd {
		s.skip += s.size
	}
	return s.skip, nil
}

func (s *skipper) Read(p []byte) (int, error) {
	if _, err := io.CopyN(io.Discard, s.content, s.skip); err != nil {
		return 0, err
	}
	s.skip = 0
	return s.content.Read(p)
}

func copyCompressed(w io.Writer, content io.Reader) error {
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only on a bad level
	if _, err := io.Copy(compressed, content); err != nil {
		return err
	}
	return compressed.Close()
}

type writtenFile struct {
	Name     string            `json:"name"`
	Path     string            `json:"path"`
	Type     string            `json:"type"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// An uploader writes the files of one request.
type uploader struct {
	caller
	request  *http.Request
	files    *runner.Files
	metadata map[string]string
	written  []writtenFile
}

func upload(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox) (err error) {
	u := uploader{caller: caller{box, r.URL.Query().Get("username")}, request: r, written: []writtenFile{}}
	if u.metadata, err = metadataIn(r.Header); err != nil {
		return err
	}
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
	case "gzip":
		if r.Body, err = gzip.NewReader(r.Body); err != nil {
			return invalid("the body is not in gzip's format: %v", err)
		}
	default:
		return invalid("the encoding %q is not gzip", encoding)
	}
	if u.files, err = box.Files(r.Context()); err != nil {
		return err
	}
	defer u.files.Release()
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		err = u.writeParts()
	} else {
		err = u.write("", r.Body)
	}
	if err == nil {
		httpjson.Write(w, http.StatusOK, u.written)
	}
	return err
}

func (u *uploader) writeParts() error {
	parts, err := u.request.MultipartReader()
	if err != nil {
		return invalid("the form cannot be read: %v", err)
	}
	for {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return invalid("the form cannot be read: %v", err)
		}
		// Part.FileName would drop the directories.
		_, params, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		if params["name"] != "file" {
			continue
		}
		if err := u.write(params["filename"], part); err != nil {
			return err
		}
	}
}

// write stores one file. The path in the request's address comes before the file's own name.
func (u *uploader) write(name string, content io.Reader) error {
	ctx := u.request.Context()
	name = cmp.Or(u.request.URL.Query().Get("path"), name)
	if name == "" {
		return invalid("give the path to write to")
	}
	if len(u.written) == maxEntries {
		return invalid("one request writes up to %d files, and those were written: send the rest in another", maxEntries)
	}
	written, err := u.files.Put(ctx, u.path(name), u.metadata, u.Metered(ctx, content))
	u.written = append(u.written, writtenFile{path.Base(written), written, "file", u.metadata})
	return err
}

// metadataIn returns what a request's headers ask to store with its files. The limits are those of extended attributes.
func metadataIn(header http.Header) (map[string]string, error) {
	const maxName, maxSize, perEntry = 246, 4096, len("user.e2b.")
	metadata, size := map[string]string{}, 0
	for field := range header {
		name, isMetadata := strings.CutPrefix(strings.ToLower(field), "x-metadata-")
		if !isMetadata {
			continue
		}
		metadata[name] = header.Get(field)
		size += perEntry + len(name) + len(metadata[name])
		if name == "" || len(name) > maxName || size > maxSize || strings.ContainsFunc(metadata[name], func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, invalid("the metadata %q cannot be stored: a file takes %d bytes of printable ASCII, with names of up to %d", name, maxSize, maxName)
		}
	}
	return metadata, nil
}
