//go:build !amd64

package pool

import "github.com/throngnet/throng/internal/grid"

func (s *sieve) survey(subjects []subject, hits []grid.Hit, unseen *unseen) {
	s.surveyPortably(subjects, hits, unseen)
}

func (s *sieve) encircle(limit span) int { return s.encirclePortably(limit) }
