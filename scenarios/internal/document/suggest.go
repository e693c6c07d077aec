package document

import (
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxListed = 14

// Nearest returns the choice that word is most likely a typo of, or "".
func Nearest(word string, choices []string) string {
	best := ""
	bestDistance := min(len(word)/3+1, 3) + 1
	for _, choice := range choices {
		if d := Distance(word, choice); d < bestDistance && d < len(choice) {
			best = choice
			bestDistance = d
		}
	}
	return best
}

// Distance counts the edits between two words, case aside.
func Distance(a, b string) int {
	if len(a) > 2*len(b)+8 {
		return len(a) // Not worth computing.
	}
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b))
}

// Suggest returns the end of an error message about a word that is none of the choices: the nearest choice, or a list of them.
func Suggest(word string, choices []string) string {
	if nearest := Nearest(word, choices); nearest != "" {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	if len(choices) > maxListed {
		return "choose from " + strings.Join(choices[:maxListed], ", ") + ", ..."
	}
	return "choose from " + strings.Join(choices, ", ")
}
