package rpcgen_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// awkwardNames clash with each other, with Go, or with what rpcgen generates.
var awkwardNames = strings.Fields(`a A a_ _a a_b aB AB A_2 A_B _ __ _1 X1 type func map len error nil int32 byte any
	v b s err ctx args arm xdr rpc math main init value Value valid String size XDRSize aXDRSize AXDRSize
	AppendXDR ConsumeXDR PutXDR marshal_binary read_byte Format Scan Seek NewA NewAB AClient AServer a_chain A_ARGS log`)

// A specWriter writes a random specification, which is usually valid.
type specWriter struct {
	*rand.Rand
	types   []string
	current int      // index of the type being written
	consts  []string // names for members
	members []string
}

func randomSpec(seed uint64) string {
	w := &specWriter{Rand: rand.New(rand.NewPCG(seed, 0))}
	w.types, w.consts = w.names(1+w.IntN(6)), w.names(len(awkwardNames))
	lines := []string{"const N = 3; const HUGE = 0xffffffff; typedef bool flag; enum two { ZERO, ONE }; typedef two pair;"}
	for w.current = range w.types {
		body := w.declaration(w.types[w.current], 0)
		if w.IntN(3) > 0 {
			body = w.body(0) + " " + w.types[w.current]
		}
		lines = append(lines, "typedef "+body+";")
	}
	if w.current++; w.IntN(2) == 0 {
		lines = append(lines, w.program())
	}
	return strings.Join(lines, "\n")
}

func (w *specWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// names returns n distinct names.
func (w *specWriter) names(n int) (names []string) {
	for _, i := range w.Perm(len(awkwardNames))[:n] {
		names = append(names, awkwardNames[i])
	}
	return names
}

// member returns a new name for a constant.
func (w *specWriter) member() string {
	name := fmt.Sprint("M", len(w.members))
	if len(w.members) < len(w.consts) {
		name = w.consts[len(w.members)]
	}
	w.members = append(w.members, name)
	return name
}

func (w *specWriter) declaration(name string, depth int) string {
	fixed := name + "[" + w.pick("0", "1", "2", "N", "ONE", "17", "300") + "]"
	variable := name + "<" + w.pick("", "", "0", "N", "ONE", "HUGE", "0x80000000") + ">"
	switch w.IntN(10) {
	case 0:
		return w.pick("opaque "+fixed, "opaque "+variable, "string "+variable)
	case 1, 2: // any type may be used behind a pointer or a length
		return w.pick(w.types...) + " " + w.pick("*"+name, "*"+name, variable)
	}
	t := w.pick("int", "unsigned", "hyper", "unsigned hyper", "float", "double", "quadruple", "bool",
		"char", "u_short", "long", "flag", "two", "pair", "netobj", "des_block", "wrapstring")
	if w.current > 0 && w.IntN(2) == 0 {
		t = w.pick(w.types[:w.current]...)
	} else if depth < 2 && w.IntN(6) == 0 {
		t = w.body(depth + 1)
	}
	return t + " " + w.pick(name, name, name, name, "*"+name, fixed, variable)
}

func (w *specWriter) body(depth int) string {
	var parts []string
	switch w.IntN(5) {
	case 0:
		for range 1 + w.IntN(3) {
			parts = append(parts, w.member()+w.pick("", "", " = 1", " = -1", " = 0x80000000"))
		}
		return "enum { " + strings.Join(parts, ", ") + " }"
	case 1, 2:
		return w.union(depth)
	}
	for _, name := range w.names(w.IntN(5)) {
		parts = append(parts, w.declaration(name, depth)+";")
	}
	if w.current < len(w.types) && w.IntN(4) == 0 {
		parts = append(parts, w.types[w.current]+" *next;")
	}
	return "struct { " + strings.Join(parts, " ") + " }"
}

func (w *specWriter) union(depth int) string {
	discriminant := w.pick("int", "unsigned", "char", "two", "pair", "bool", "flag")
	labels := []string{w.pick("0", "ZERO", "FALSE"), w.pick("1", "ONE", "TRUE")}
	if discriminant != "bool" && discriminant != "flag" {
		labels = append(labels, "N", w.pick("-1", "HUGE"), "4", "5", "6", "7", "8", "9: case 10", "300")
	}
	w.Shuffle(len(labels), func(i, j int) { labels[i], labels[j] = labels[j], labels[i] })
	if w.IntN(4) > 0 {
		labels = labels[:w.IntN(3)]
	}
	for i := range labels {
		labels[i] = "case " + labels[i]
	}
	if len(labels) == 0 || w.IntN(2) == 0 {
		labels = append(labels, "default")
	}
	text := "union switch (" + discriminant + " " + w.pick(awkwardNames...) + ") {"
	for i, name := range w.names(len(labels)) {
		arm := "void"
		if n := w.IntN(12); n == 0 {
			arm = w.pick(w.types...) + " " + name
		} else if n > 2 {
			arm = w.declaration(name, depth+len(labels)/4)
		}
		text += " " + labels[i] + ": " + arm + ";"
	}
	return text + " }"
}

func (w *specWriter) program() string {
	text := "program " + w.pick(awkwardNames...) + " {"
	for i, version := range w.names(1 + w.IntN(2)) {
		text += "\nversion " + version + " {"
		for j, proc := range w.names(1 + w.IntN(3)) {
			var args []string
			for _, name := range w.names(w.IntN(3)) {
				args = append(args, w.declaration(w.pick(name, ""), 1))
			}
			result := w.pick("void", w.declaration("", 1), w.pick(w.types...))
			text += fmt.Sprintf("\n\t%s %s(%s) = %d;", result, proc, strings.Join(args, ", "), j)
		}
		text += fmt.Sprintf("\n} = %s;", []string{"1", "HUGE"}[i])
	}
	return text + " } = HUGE;"
}
