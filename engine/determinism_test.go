package engine_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The linter bans real time and global state by name, but cannot ban syntax.
var _ = It("the engine has no goroutines and no channels of its own", func() {
	positions, checked := token.NewFileSet(), 0
	Expect(fs.WalkDir(os.DirFS("."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		checked++
		for node := range ast.Preorder(file) {
			switch node.(type) {
			case *ast.GoStmt, *ast.SelectStmt, *ast.ChanType:
				Fail(positions.Position(node.Pos()).String() + ": use Env.Parallel or Env.Enqueue")
			}
		}
		return nil
	})).To(Succeed())
	Expect(checked).To(BeNumerically(">", 20))
})
