package ec2

import (
	_ "embed"
	"strconv"
	"strings"
)

// branchLimits is what AWS published for its own controller on 2026-03-20. No API returns it.
//
//go:embed branch-limits.csv
var branchLimits string

// BranchLimit returns how many branch interfaces an instance type takes. It is 0
// for a type that takes no trunk, or is newer than the table.
func BranchLimit(instanceType string) int {
	_, row, _ := strings.Cut(branchLimits, "\n"+instanceType+",")
	row, _, _ = strings.Cut(row, "\n")
	limit, _ := strconv.Atoi(row) // With no row it is 0.
	return limit
}
