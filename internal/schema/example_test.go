package schema_test

import (
	"fmt"

	"github.com/oncrpc/oncrpc/internal/schema"
)

func Example() {
	// struct entry { hyper id; entry *next; };
	entry := &schema.Def{Ident: schema.Ident{Name: "entry"}}
	entry.Type = &schema.Type{Kind: schema.Struct, Fields: []*schema.Field{
		{Type: &schema.Type{Kind: schema.Int64}},
		{Type: &schema.Type{Kind: schema.Optional, Elem: &schema.Type{Kind: schema.Named, Def: entry}}},
	}}
	spec := &schema.Spec{Decls: []schema.Decl{entry}}
	schema.Lower(spec)
	layout := schema.NewLayout(spec)
	for _, d := range spec.Defs() {
		shape := layout.Shape(d.Type)
		fmt.Println(d.Name, shape.Fixed, shape.Size, layout.Recursive(d))
	}
	// Output:
	// entry true 8 false
	// entry_chain false 4 false
}
