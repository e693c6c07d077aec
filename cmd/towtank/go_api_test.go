package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
)

// declaredNames returns a package's types and functions as NAME, and its fields and methods as TYPE.NAME.
func declaredNames(folder string) sets.Set[string] {
	names := sets.New[string]()
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*.go"))) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		ast.Inspect(must(parser.ParseFile(token.NewFileSet(), path, nil, 0)), func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				names.Insert(receiverOf(node) + node.Name.Name)
				return false
			case *ast.ValueSpec:
				names.Insert(node.Names[0].Name)
			case *ast.TypeSpec:
				names.Insert(node.Name.Name)
				if fields, isStruct := node.Type.(*ast.StructType); isStruct {
					for _, field := range fields.Fields.List {
						for _, name := range field.Names {
							names.Insert(node.Name.Name + "." + name.Name)
						}
					}
				}
			}
			return true
		})
	}
	return names
}

// receiverOf returns "TYPE." for a method, and "" for a function.
func receiverOf(function *ast.FuncDecl) string {
	if function.Recv == nil {
		return ""
	}
	for node := range ast.Preorder(function.Recv.List[0].Type) {
		if name, isName := node.(*ast.Ident); isName {
			return name.Name + "."
		}
	}
	return ""
}

var _ = It("has every Go name that the manual promises", func() {
	table, _, _ := strings.Cut(string(must(os.ReadFile("../../docs/go-api.md"))), "\n## ")
	rows := regexp.MustCompile("(?m)^\\| `([a-z0-9/]+)` \\| ([^|]+) \\|").FindAllStringSubmatch(table, -1)
	Expect(rows).NotTo(BeEmpty())
	for _, row := range rows {
		promised := sets.New(strings.Split(strings.ReplaceAll(row[2], "`", ""), ", ")...)
		Expect(sets.List(promised.Difference(declaredNames("../../"+row[1])))).To(BeEmpty(), "missing from package %s", row[1])
	}
})
