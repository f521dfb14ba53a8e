package fleet

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/corf-dev/corf/gateway/internal/apikey"
)

const (
	maxUploads = 1000 // that one key may have been offered at a time
	maxHash    = 128
)

var errNoUpload = Refuse(ErrForbidden, "this address takes no upload any more: build the template again")

// An upload is the archive for a COPY, which the builds of a template share. It is never kept through a restart.
type upload struct {
	token          string
	key            apikey.Key
	account        *account
	template, hash string

	// Fleet.mu guards these.
	offered time.Time // last
	users   int       // the offers for steps whose build has yet to end
	size    int64     // its share of account.disk
}

func (f *Fleet) uploadsDir() string { return filepath.Join(f.dir, "uploads") }

// OfferUpload returns the token with which the files that have a hash can be uploaded for a step
// of a template's build, and whether they are present already.
func (f *Fleet) OfferUpload(key apikey.Key, template, hash string) (token string, present bool, err error) {
	if key.NoBuild {
		return "", false, Refuse(ErrForbidden, "the key %s may not build templates", key.Name)
	}
	if len(hash) > maxHash {
		return "", false, Refuse(ErrInvalid, "the hash of an upload has up to %d characters", maxHash)
	}
	a := f.accountOf(key)
	f.mu.Lock()
	defer f.mu.Unlock()
	u := f.findUpload(key, template, hash)
	if u == nil {
		if f.countUploads(key) >= maxUploads {
			return "", false, Refuse(ErrLimit, "the key %s has reached the limit of %d uploads that wait for a build", key.Name, maxUploads)
		}
		u = &upload{token: rand.Text(), key: key, account: a, template: template, hash: hash}
		f.uploads[u.token] = u
	}
	u.offered = time.Now()
	u.users++
	return u.token, u.size > 0, nil
}

// findUpload returns nil if there is none. The caller holds f.mu.
func (f *Fleet) findUpload(key apikey.Key, template, hash string) *upload {
	for _, u := range f.uploads {
		if u.key.ID == key.ID && u.template == template && u.hash == hash {
			return u
		}
	}
	return nil
}

// countUploads returns how many uploads a key has. The caller holds f.mu.
func (f *Fleet) countUploads(key apikey.Key) (count int) {
	for _, u := range f.uploads {
		if u.key.ID == key.ID {
			count++
		}
	}
	return count
}

// Upload stores the content of the upload that was offered with a token.
func (f *Fleet) Upload(token string, content io.Reader) error {
	f.mu.Lock()
	u := f.uploads[token]
	f.mu.Unlock()
	if u == nil || u.account.ctx.Err() != nil {
		return errNoUpload
	}
	if err := os.MkdirAll(f.uploadsDir(), 0o700); err != nil {
		return err
	}
	// It goes to a new file first, since another build may be reading the old one.
	draft, err := os.CreateTemp(f.uploadsDir(), "draft")
	if err != nil {
		return err
	}
	var size int64
	_, err = io.Copy(draft, &meter{content, func(n int) error {
		size += int64(n)
		if u.account.disk.Add(int64(n)) > u.key.DiskBytes {
			return diskFull(u.key.Name, u.key.DiskBytes)
		}
		return nil
	}})
	err = errors.Join(err, draft.Close())
	if err == nil {
		err = f.keepUpload(u, draft.Name(), size)
	}
	if err != nil {
		u.account.disk.Add(-size)
		_ = os.Remove(draft.Name()) // the next start clears the directory
	}
	return err
}

// keepUpload makes a draft the upload's file, unless the upload was dropped meanwhile.
func (f *Fleet) keepUpload(u *upload, draft string, size int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.uploads[u.token] == nil {
		return errNoUpload
	}
	if err := os.Rename(draft, filepath.Join(f.uploadsDir(), u.token)); err != nil {
		return err
	}
	u.account.disk.Add(-u.size)
	u.size = size
	return nil
}

func (f *Fleet) openUpload(b *Build, hash string) (io.ReadCloser, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	u := f.findUpload(b.key, b.Template.ID, hash)
	if u == nil || u.size == 0 {
		return nil, Refuse(ErrInvalid, "the files to copy were not uploaded")
	}
	return os.Open(filepath.Join(f.uploadsDir(), u.token))
}

// releaseUploads drops the uploads of a build that has ended, except those that another build was offered too.
func (f *Fleet) releaseUploads(b *Build, plan Plan) {
	steps := map[string]int{} // by hash
	for _, step := range plan.Steps {
		steps[step.Files]++
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, u := range f.uploads {
		if u.key.ID != b.key.ID || u.template != b.Template.ID {
			continue
		}
		u.users -= steps[u.hash]
		if u.users <= 0 {
			f.dropUpload(u)
		}
	}
}

func (f *Fleet) dropUploads(match func(*upload) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, u := range f.uploads {
		if match(u) {
			f.dropUpload(u)
		}
	}
}

// dropUpload removes an upload, and frees its share of the key's disk. The caller holds f.mu.
func (f *Fleet) dropUpload(u *upload) {
	delete(f.uploads, u.token)
	u.account.disk.Add(-u.size)
	_ = os.Remove(filepath.Join(f.uploadsDir(), u.token)) // the next start clears the directory
}
