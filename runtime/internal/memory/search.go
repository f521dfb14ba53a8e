package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
)

const (
	defaultLimit = 6
	maxLimit     = 1000
	maxQuery     = 4096 // bytes
	// keywordWeight is over a half, so that an exact match outranks one that is only similar in meaning.
	// BenchmarkRecall is level from 0.6 to 0.75.
	keywordWeight = 0.65
)

// Hit is a passage of a note. Lines count from 1, with both ends included.
type Hit struct {
	Path      string  `json:"path"`
	StartLine int     `json:"startLine"`
	EndLine   int     `json:"endLine"`
	Score     float64 `json:"score"`
	Snippet   string  `json:"snippet"`
}

// Result is what a search found, best first.
type Result struct {
	Hits []Hit `json:"results"`
	// Notices explain why the results may be incomplete.
	Notices []string `json:"notices,omitempty"`
}

// Search looks through an agent's notes as they are now. A limit of 0 means the default.
func (l *Library) Search(ctx context.Context, agent, query string, limit int) (result Result, err error) {
	switch {
	case strings.TrimSpace(query) == "":
		return result, errors.New("the query is empty: give some words to look for")
	case len(query) > maxQuery:
		return result, fmt.Errorf("a query has at most %d bytes: keep its key words", maxQuery)
	case limit < 0 || limit > maxLimit:
		return result, fmt.Errorf("ask for 1 to %d results", maxLimit)
	}
	ix, err := l.index(agent)
	if err != nil {
		return result, err
	}
	queryVector, notices, err := ix.prepare(ctx, query)
	if err != nil {
		return result, err
	}
	if len(terms(query)) == 0 {
		notices = append(notices, "the query holds no words, and punctuation is not indexed")
	}
	result.Notices = notices
	err = ix.read(func(s *store) (err error) {
		result.Hits, err = s.search(query, queryVector, cmp.Or(limit, defaultLimit))
		return err
	})
	return result, err
}

// search ranks chunks by keywords and, if queryVector is not nil, by their similarity to it.
func (s *store) search(query string, queryVector *vector, limit int) ([]Hit, error) {
	// Take extra candidates: a chunk that scores well on both measures may beat one that is best on only one.
	candidates := max(4*limit, 100)
	var neighbours []neighbour
	var scan sync.WaitGroup
	if queryVector != nil {
		scan.Go(func() { neighbours = s.space.nearest(*queryVector, candidates) })
	}
	scores, known, err := s.byKeywords(query, candidates)
	scan.Wait()
	if err != nil {
		return nil, err
	}
	if queryVector != nil {
		for id := range scores {
			// Keywords say less when the notes use other words than the query.
			scores[id] *= keywordWeight * known
		}
		for _, near := range neighbours {
			var id int64
			err := each(s.db, `SELECT id FROM chunks WHERE meaning = ? LIMIT ?`, []any{near.meaning, limit}, []any{&id},
				func() { scores[id] += (1 - keywordWeight) * near.score })
			if err != nil {
				return nil, err
			}
		}
	}
	return s.best(scores, limit)
}

func (s *store) best(scores map[int64]float64, limit int) ([]Hit, error) {
	var all []Hit
	for id, score := range scores {
		hit := Hit{Score: math.Ceil(score*1e4) / 1e4}
		err := s.db.QueryRow(`SELECT path, first, last, text FROM chunks WHERE id = ?`, id).Scan(&hit.Path, &hit.StartLine, &hit.EndLine, &hit.Snippet)
		if err != nil {
			return nil, err
		}
		all = append(all, hit)
	}
	slices.SortFunc(all, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Path, b.Path), cmp.Compare(a.StartLine, b.StartLine), cmp.Compare(a.Snippet, b.Snippet))
	})
	hits := []Hit{}
	for _, hit := range all {
		// A long line is shown once, by its best piece.
		shown := func(other Hit) bool { return other.Path == hit.Path && other.StartLine == hit.StartLine }
		if len(hits) < limit && !slices.ContainsFunc(hits, shown) {
			hits = append(hits, hit)
		}
	}
	return hits, nil
}
