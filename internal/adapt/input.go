package adapt

import (
	"context"

	"github.com/berth/berth/internal/source"
)

// File is one input, as it was read or rendered.
type File = source.Text

// Read returns the text behind each path.
func Read(ctx context.Context, paths []string, options source.Options) ([]File, error) {
	return source.Texts(ctx, paths, options)
}
