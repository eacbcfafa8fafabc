//go:build !amd64

package interest

import "github.com/throngnet/throng/rendezvous/internal/grid"

func (s *distanceFilter) survey(subjects []subject, hits []grid.Hit, unseen *unseen) {
	s.surveyPortably(subjects, hits, unseen)
}

func (s *distanceFilter) encircle(limit span) int { return s.encirclePortably(limit) }
