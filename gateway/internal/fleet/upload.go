package fleet

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/regular"
)

const (
	maxUploads = 1000 // that one key may have been offered at a time
	maxHash    = 128
)

var errNoUpload = Refuse(ErrForbidden, "this address takes no upload any more: build the template again")

// An upload is the archive for a COPY. It is kept until its template's builds have ended, and never through a restart.
type upload struct {
	key            apikey.Key
	account        *account
	template, hash string
	offered        time.Time
	size           int64 // its share of account.disk
}

func (f *Fleet) uploadsDir() string { return filepath.Join(f.dir, "uploads") }

// OfferUpload returns the token with which the files that have a hash can be uploaded, for a build of a template.
func (f *Fleet) OfferUpload(key apikey.Key, template, hash string) (token string, err error) {
	if key.NoBuild {
		return "", Refuse(ErrForbidden, "the key %s may not build templates", key.Name)
	}
	if len(hash) > maxHash {
		return "", Refuse(ErrInvalid, "the hash of an upload has up to %d characters", maxHash)
	}
	a := f.accountOf(key)
	f.mu.Lock()
	defer f.mu.Unlock()
	offered := 0
	for token, u := range f.uploads {
		if u.account == a && u.template == template && u.hash == hash {
			return token, nil
		} else if u.account == a {
			offered++
		}
	}
	if offered >= maxUploads {
		return "", Refuse(ErrLimit, "the key %s has reached the limit of %d uploads that wait for a build", key.Name, maxUploads)
	}
	token = rand.Text()
	f.uploads[token] = upload{key, a, template, hash, time.Now(), 0}
	return token, nil
}

// Upload stores the content of the upload that was offered with a token.
func (f *Fleet) Upload(token string, content io.Reader) error {
	f.mu.Lock()
	u, offered := f.uploads[token]
	f.mu.Unlock()
	if !offered || u.account.ctx.Err() != nil {
		return errNoUpload
	}
	if err := os.MkdirAll(f.uploadsDir(), 0o700); err != nil {
		return err
	}
	var size int64
	metered := &meter{content, func(n int) error {
		size += int64(n)
		if u.account.disk.Add(int64(n)) > u.key.DiskBytes {
			return diskFull(u.key.Name, u.key.DiskBytes)
		}
		return nil
	}}
	// The file is replaced whole, since another build of the template may be reading it.
	err := regular.Replace(regular.Unconfined, filepath.Join(f.uploadsDir(), token), func(file *os.File) error {
		_, err := io.Copy(file, metered)
		return err
	})
	if err != nil {
		u.account.disk.Add(-size)
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	earlier, offered := f.uploads[token]
	u.size = size
	if !offered { // it was dropped meanwhile
		f.dropUpload(token, u)
		return errNoUpload
	}
	u.account.disk.Add(-earlier.size)
	f.uploads[token] = u
	return nil
}

func (f *Fleet) openUpload(b *Build, hash string) (io.ReadCloser, error) {
	token, err := f.OfferUpload(b.key, b.Template.ID, hash)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(f.uploadsDir(), token))
	if err != nil {
		return nil, Refuse(ErrInvalid, "the files to copy were not uploaded")
	}
	return file, nil
}

// releaseUploads drops the uploads of a build that has ended, unless another build of its template may need them.
func (f *Fleet) releaseUploads(ended *Build) {
	f.dropUploads(func(u upload) bool {
		return u.key.ID == ended.key.ID && u.template == ended.Template.ID && !f.isBuilding(u.template)
	})
}

// dropUploads calls match with f.mu held.
func (f *Fleet) dropUploads(match func(upload) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for token, u := range f.uploads {
		if match(u) {
			f.dropUpload(token, u)
		}
	}
}

// dropUpload removes an upload, and frees its share of the key's disk. The caller holds f.mu.
func (f *Fleet) dropUpload(token string, u upload) {
	delete(f.uploads, token)
	u.account.disk.Add(-u.size)
	_ = os.Remove(filepath.Join(f.uploadsDir(), token)) // the next start clears the directory
}
