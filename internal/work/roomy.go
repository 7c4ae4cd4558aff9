package work

import "slices"

// Roomy doubles a full stack. Append would let a long one grow by less, and copy it far more often.
func Roomy[T any](stack []T) []T {
	if len(stack) < cap(stack) {
		return stack
	}
	return slices.Grow(stack, len(stack)+4)
}
