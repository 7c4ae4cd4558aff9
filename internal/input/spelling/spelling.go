// Package spelling guesses which word a slip of the fingers was meant to be.
package spelling

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Fold removes the differences of case, width, word separators and full stops.
func Fold(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-.。", r) || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, strings.ToLower(width.Fold.String(s)))
}

// Resembles reports whether typed is probably a slip for word.
func Resembles(typed, word string) bool { return Closest(typed, []string{word}) != "" }

// Closest returns the first of the words that typed is nearest to, or "" if none is near.
func Closest(typed string, words []string) string {
	typed = Fold(typed)
	best, least := "", 3
	for _, word := range words {
		allowed := 0
		if len(word) >= 9 {
			allowed = 2
		} else if len(word) >= 4 {
			allowed = 1
		}
		if gap := len(typed) - len(word); gap > allowed || -gap > allowed {
			continue
		}
		if edits := editDistance(typed, Fold(word)); edits <= allowed && edits < least {
			best, least = word, edits
		}
	}
	return best
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost[i][j] = min(cost[i][j], 1+cost[i-2][j-2])
				}
			}
		}
	}
	return cost[len(a)][len(b)]
}
