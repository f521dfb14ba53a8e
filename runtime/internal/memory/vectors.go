package memory

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"
)

const (
	// unrelated is a cosine so low that, with any model, the two texts are not similar.
	unrelated = 0.2
	// minSpread is the least range of scores. It keeps the runners-up when the notes are few and all alike.
	minSpread = 0.15
)

// A vector is an embedding quantized to signed bytes, which takes a quarter of the memory for an error near 1%.
type vector struct {
	values []byte
	length float64
}

func newVector(values []byte) vector { return vector{values, math.Sqrt(float64(dot(values, values)))} }

func quantize(embedding []float32) vector {
	peak := math.SmallestNonzeroFloat32
	for _, value := range embedding {
		peak = max(peak, math.Abs(float64(value)))
	}
	values := make([]byte, len(embedding))
	for i, value := range embedding {
		values[i] = byte(int8(math.Round(float64(value) / peak * math.MaxInt8)))
	}
	return newVector(values)
}

func (v vector) cosine(w vector) float64 {
	if v.length == 0 || w.length == 0 || len(v.values) != len(w.values) {
		return 0
	}
	return float64(dot(v.values, w.values)) / (v.length * w.length)
}

// dot is unrolled because nearly all of a large search is spent in it.
func dot(a, b []byte) (sum int) {
	product := func(x, y byte) int { return int(int8(x)) * int(int8(y)) }
	for ; len(a) >= 8 && len(b) >= 8; a, b = a[8:], b[8:] {
		sum += product(a[0], b[0]) + product(a[1], b[1]) + product(a[2], b[2]) + product(a[3], b[3]) +
			product(a[4], b[4]) + product(a[5], b[5]) + product(a[6], b[6]) + product(a[7], b[7])
	}
	for i := range a {
		sum += product(a[i], b[i])
	}
	return sum
}

// A space holds one model's vectors of the chunks. The zero space has no model.
type space struct {
	model model
	// These are keyed by the digest of the embedded text, which the tables call a chunk's meaning.
	vectors map[digest]vector
	pending map[digest]struct{}
}

func (s *space) want(meaning digest) {
	if _, has := s.vectors[meaning]; !has && s.pending != nil {
		s.pending[meaning] = struct{}{}
	}
}

func (s *space) forget(meaning digest) {
	delete(s.vectors, meaning)
	delete(s.pending, meaning)
}

// useModel loads a model's vectors into memory, unless they are loaded already.
func (s *store) useModel(m model) error {
	if s.space.model == m {
		return nil
	}
	s.space = space{model: m, vectors: map[digest]vector{}, pending: map[digest]struct{}{}}
	var meaning digest
	var values []byte
	err := each(s.db, `SELECT meaning, vector FROM vectors WHERE model = ? AND length(vector) = ?`, []any{m.ref, m.dimensions},
		[]any{&meaning, &values}, func() { s.space.vectors[meaning] = newVector(values) })
	if err != nil {
		return err
	}
	return each(s.db, `SELECT meaning FROM chunks`, nil, []any{&meaning}, func() { s.space.want(meaning) })
}

type neighbour struct {
	meaning digest
	score   float64
}

// nearest returns the chunks closest to query, best first. Typical cosines differ between models,
// so scores are rescaled: 0 for the average chunk and 1 for the closest.
func (s *space) nearest(query vector, limit int) []neighbour {
	all := make([]neighbour, 0, len(s.vectors))
	vectors := make([]vector, 0, len(s.vectors))
	for meaning, v := range s.vectors {
		all, vectors = append(all, neighbour{meaning: meaning}), append(vectors, v)
	}
	var workers sync.WaitGroup
	for start, share := 0, max(1024, len(all)/runtime.GOMAXPROCS(0)+1); start < len(all); start += share {
		workers.Go(func() {
			for i := start; i < min(start+share, len(all)); i++ {
				all[i].score = query.cosine(vectors[i])
			}
		})
	}
	workers.Wait()

	var mean, best float64
	for _, n := range all {
		mean, best = mean+n.score/float64(len(all)), max(best, n.score)
	}
	floor := max(unrelated, min(mean, best-minSpread))
	// Keep only the top few. Sorting them all would take a quarter of the search time.
	var top []neighbour
	order := func(a, b neighbour) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.meaning, b.meaning))
	}
	for _, n := range all {
		n.score = (n.score - floor) / max(best-floor, minSpread)
		if n.score > 0 && (len(top) < limit || order(n, top[limit-1]) < 0) {
			at, _ := slices.BinarySearchFunc(top, n, order)
			top = slices.Insert(top[:min(len(top), limit-1)], at, n)
		}
	}
	return top
}
