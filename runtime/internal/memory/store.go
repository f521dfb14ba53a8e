package memory

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

// version goes up whenever the tables, the chunks or the tokens change.
const version = 1

const tables = `
CREATE TABLE notes (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, digest INTEGER NOT NULL);
-- A chunk's "indexed" is the digest of what is in words, and its "meaning" that of what is embedded.
CREATE TABLE chunks (id INTEGER PRIMARY KEY, path TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
	"indexed" INTEGER NOT NULL, meaning INTEGER NOT NULL, headings TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX chunks_by_path ON chunks (path);
CREATE INDEX chunks_by_meaning ON chunks (meaning);
CREATE VIRTUAL TABLE words USING fts5 (text, title, near, content='', contentless_delete=1, tokenize='porter ascii');
CREATE TABLE vectors (meaning INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
`

// A store is an index's database, with in-memory copies of what every search needs. It is not safe for concurrent use.
type store struct {
	db    *sql.DB
	notes map[string]indexedNote
	space space
}

type indexedNote struct {
	stamp  string
	digest digest
}

// openStore opens the database in file or, given no file, one in memory.
func openStore(file string) (*store, error) {
	source := ":memory:"
	if file != "" {
		if err := createPrivate(file); err != nil {
			return nil, err
		}
		// The gateway's lock on the state directory makes this the only connection.
		source = "file:" + (&url.URL{Path: file}).EscapedPath() + "?_pragma=locking_mode(exclusive)"
	}
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &store{db: db, notes: map[string]indexedNote{}}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// createPrivate creates the file with mode 0600 before SQLite does. SQLite gives its journal the same mode.
func createPrivate(name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *store) load() error {
	if _, err := s.db.Exec(`PRAGMA journal_mode = wal; PRAGMA synchronous = normal; PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -8192`); err != nil {
		return err
	}
	var found int
	switch err := s.db.QueryRow(`PRAGMA user_version`).Scan(&found); {
	case err != nil:
		return err
	case found == 0:
		_, err := s.db.Exec(fmt.Sprint(tables, "PRAGMA user_version = ", version))
		return err
	case found != version:
		return fmt.Errorf("it has version %d, not %d", found, version)
	}
	var name string
	var note indexedNote
	return each(s.db, `SELECT path, stamp, digest FROM notes`, nil, []any{&name, &note.stamp, &note.digest}, func() { s.notes[name] = note })
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// each scans every row of a query into columns, and then calls use.
func each(db querier, query string, args, columns []any, use func()) error {
	rows, err := db.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		use()
	}
	return rows.Err()
}

// An update changes the store in one transaction. If any part fails, the store must be opened again.
type update struct {
	*store
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	dropped  []digest // the removed chunks' digests of embedded text
	err      error
}

func (s *store) begin() (*update, error) {
	tx, err := s.db.Begin()
	return &update{store: s, tx: tx, prepared: map[string]*sql.Stmt{}}, err
}

// exec does nothing once a statement has failed.
func (u *update) exec(statement string, args ...any) {
	if u.err == nil && u.prepared[statement] == nil {
		u.prepared[statement], u.err = u.tx.Prepare(statement)
	}
	if u.err == nil {
		_, u.err = u.prepared[statement].Exec(args...)
	}
}

func (u *update) commit() error {
	// Vectors are deleted last, so that text that only moved keeps its vector.
	for _, meaning := range u.dropped {
		var used bool
		if u.err == nil {
			u.err = u.tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM chunks WHERE meaning = ?)`, meaning).Scan(&used)
		}
		if !used {
			u.exec(`DELETE FROM vectors WHERE meaning = ?`, meaning)
			u.space.forget(meaning)
		}
	}
	if u.err != nil {
		return errors.Join(u.err, u.tx.Rollback())
	}
	return u.tx.Commit()
}

func (u *update) put(name, stamp, content string) {
	old, known := u.notes[name]
	note := indexedNote{stamp, digestOf(content)}
	if !known || note.digest != old.digest {
		u.setChunks(name, split(content))
	}
	if note != old {
		u.notes[name] = note
		u.exec(`REPLACE INTO notes VALUES (?, ?, ?)`, name, note.stamp, note.digest)
	}
}

func (u *update) remove(name string) {
	u.setChunks(name, nil)
	delete(u.notes, name)
	u.exec(`DELETE FROM notes WHERE path = ?`, name)
}

// setChunks touches only the chunks that changed, since a long note mostly grows at its end.
func (u *update) setChunks(name string, chunks []chunk) {
	type stored struct {
		id, first, last  int
		indexed, meaning digest
	}
	var row stored
	old := map[digest][]stored{}
	if u.err == nil {
		u.err = each(u.tx, `SELECT id, first, last, "indexed", meaning FROM chunks WHERE path = ?`, []any{name},
			[]any{&row.id, &row.first, &row.last, &row.indexed, &row.meaning}, func() { old[row.indexed] = append(old[row.indexed], row) })
	}
	for _, c := range chunks {
		indexed := digestOf(c.text, c.headings, c.near)
		same := old[indexed]
		if len(same) == 0 {
			u.insert(name, c, indexed)
			continue
		}
		old[indexed] = same[1:]
		if same[0].first != c.first || same[0].last != c.last {
			u.exec(`UPDATE chunks SET first = ?, last = ? WHERE id = ?`, c.first, c.last, same[0].id)
		}
	}
	for _, rows := range old {
		for _, row := range rows {
			u.exec(`DELETE FROM chunks WHERE id = ?`, row.id)
			u.exec(`DELETE FROM words WHERE rowid = ?`, row.id)
			u.dropped = append(u.dropped, row.meaning)
		}
	}
}

func (u *update) insert(name string, c chunk, indexed digest) {
	meaning := digestOf(c.headings, c.text)
	title := c.headings
	if inside, found := strings.CutPrefix(name, notesDir+"/"); found {
		title += "\n" + strings.TrimSuffix(inside, path.Ext(inside))
	}
	u.exec(`INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)`, name, c.first, c.last, indexed, meaning, c.headings, c.text)
	u.exec(`INSERT INTO words (rowid, text, title, near) VALUES (last_insert_rowid(), ?, ?, ?)`, tokens(c.text), tokens(title), tokens(c.near))
	u.space.want(meaning)
}
