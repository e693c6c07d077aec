package document

import (
	"regexp"
	"slices"
	"strconv"
)

var pathSegment = regexp.MustCompile(`[^.\[\]]+`)

// Locate follows a path such as spec.ports[0].name as far as the node has it.
func (n *Node) Locate(path string) Position {
	at := n.Position
	for _, segment := range pathSegment.FindAllString(path, -1) {
		if i, err := strconv.Atoi(segment); err == nil && i >= 0 && i < len(n.Items) {
			n, at = n.Items[i], n.Items[i].Position
		} else if i := slices.IndexFunc(n.Entries, func(e Entry) bool { return e.Key == segment }); i >= 0 {
			n, at = n.Entries[i].Value, n.Entries[i].Position
		} else {
			break
		}
	}
	return at
}
