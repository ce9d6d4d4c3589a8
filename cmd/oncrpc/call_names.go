package main

import (
	"cmp"
	"fmt"

	"github.com/oncrpc/oncrpc/internal/catalog"
)

// A procName is how JSON output identifies a procedure.
type procName struct {
	Program   uint32 `json:"program"`
	Version   uint32 `json:"version"`
	Procedure uint32 `json:"procedure"`
	Service   string `json:"service,omitzero"`
	Name      string `json:"name,omitzero"`
}

func nameProc(specs *catalog.Catalog, id catalog.ID) procName {
	n := procName{id.Prog, id.Vers, id.Proc, cmp.Or(programs().name[id.Prog], specs.Program(id.Prog)), ""}
	if p := specs.Proc(id); p != nil {
		n.Name = p.Short
	}
	return n
}

// String returns a name that "oncrpc call" takes, such as nfs.3.READ.
func (n procName) String() string {
	return fmt.Sprintf("%s.%d.%s", printable(cmp.Or(n.Service, fmt.Sprint(n.Program))), n.Version, cmp.Or(n.Name, fmt.Sprint(n.Procedure)))
}

func procLabel(specs *catalog.Catalog, id catalog.ID) string { return nameProc(specs, id).String() }
