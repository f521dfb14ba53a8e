package store

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/internal/regular"
	"github.com/corf-dev/corf/internal/text"
)

// Kinds of [Fault].
const (
	FaultDamaged    = "damaged"    // damaged content was set aside
	FaultUnwritable = "unwritable" // writes fail, for instance because the disk is full
)

// Fault is a problem with stored state that the owner should know of.
type Fault struct {
	Kind string
	Path string
	// Message names the file, the cause and the remedy.
	Message string
}

// failedLogs maps each open *Log whose fsync has failed to that error.
var failedLogs sync.Map

// Faults returns the current problems of the state directory top: whether it can be written,
// which of its open logs have failed, and which files were set aside in the folders that match
// one of the glob patterns.
func Faults(top string, folders ...string) []Fault {
	var faults []Fault
	if err := probe(top); err != nil {
		cause := cmp.Or(errors.Unwrap(err), err) // without the name of the probe's file
		faults = append(faults, Fault{FaultUnwritable, top, fmt.Sprintf("%s cannot be written: %v", top, WriteError{cause})})
	} else if _, fits := missingReserve(top); !fits {
		faults = append(faults, Fault{FaultUnwritable, top, fmt.Sprintf("%s has only Corf's reserve left: %v", top, WriteError{syscall.ENOSPC})})
	}
	for log, err := range failedLogs.Range {
		if path := log.(*Log).file.Name(); paths.Within(top, path) {
			faults = append(faults, Fault{FaultUnwritable, path, fmt.Sprint(err)})
		}
	}
	for kept := range glob(top, folders, "*"+damagedSuffix+"*") {
		original := kept[:strings.LastIndex(kept, damagedSuffix)]
		faults = append(faults, Fault{FaultDamaged, kept, fmt.Sprintf(
			"%s was damaged, and Corf went on without the damaged part: take what you need from %s, then delete that file", original, kept)})
	}
	return faults
}

// Inspect reads all documents and logs in the folders that match one of the glob
// patterns, and returns the damage that has not been set aside yet. It changes nothing.
func Inspect(top string, folders ...string) (faults []Fault) {
	for pattern, isDamaged := range map[string]func(path string) bool{"*.json": isDamagedDocument, "*.jsonl": isDamagedLog} {
		for path := range glob(top, folders, pattern) {
			if isDamaged(path) {
				faults = append(faults, Fault{FaultDamaged, path, path + " is damaged: restore it from a backup, or Corf goes on without the damaged part"})
			}
		}
	}
	slices.SortFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Path, b.Path) })
	return faults
}

func isDamagedDocument(path string) bool {
	content, err := os.ReadFile(path)
	return err == nil && !json.Valid([]byte(text.Decode(content)))
}

func isDamagedLog(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	for line := range Lines(file) {
		if len(bytes.TrimSpace(line)) > 0 && !json.Valid(line) {
			return true
		}
	}
	return false
}

// probe checks that dir has room for a small file.
func probe(dir string) error {
	file, err := os.OpenFile(filepath.Join(dir, regular.PartialPrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if os.IsNotExist(err) {
		return nil // nothing is stored yet
	} else if err != nil {
		return err
	}
	err = os.Remove(file.Name())
	_, writeErr := file.Write(make([]byte, 64<<10))
	return cmp.Or(err, writeErr, file.Close())
}
