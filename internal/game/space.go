package game

import (
	"fmt"

	"github.com/throngnet/throng/predict"
)

// Standard checks a state that a game gave in its own space, and converts it.
func Standard(space predict.Space, s *predict.State) (predict.State, error) {
	if space == (predict.Space{}) {
		return *s, s.Validate()
	}
	standard := space.ToState(*s)
	if err := standard.Validate(); err != nil {
		return standard, fmt.Errorf("%w (with z up and in metres; as given, Pos is %v and Vel is %v)", err, s.Pos, s.Vel)
	}
	return standard, nil
}
