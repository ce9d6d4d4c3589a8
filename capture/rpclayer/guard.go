package rpclayer

import (
	"fmt"
	"io"

	"github.com/gopacket/gopacket/pcapgo"
)

// These bound what pcapgo keeps in memory.
const (
	maxPacket  = 32 << 20 // from one packet to the next
	maxRecords = 32 << 20 // the interfaces and names of a pcapng section

	recordCost, stringCost = 256, 16
)

// A guard is the unzipped file on its way to pcapgo.
type guard struct {
	r     io.Reader
	taken int   // since the last packet
	err   error // between pcapng blocks, pcapgo reports an unexpected end as io.EOF

	ng                *pcapgo.NgReader // nil for pcap
	interfaces, names int              // that have been counted
	records           int              // their bytes
}

func (g *guard) Read(p []byte) (n int, err error) {
	if g.ng != nil {
		g.countRecords()
	}
	switch {
	case g.taken > maxPacket:
		g.err = fmt.Errorf("damaged capture: a length is over the limit of %d MiB", maxPacket>>20)
	case g.records > maxRecords:
		g.err = fmt.Errorf("the records of interfaces and names are over the limit of %d MiB", maxRecords>>20)
	default:
		n, g.err = g.r.Read(p)
		g.taken += n
	}
	return n, g.err
}

func (g *guard) countRecords() {
	if g.ng.NInterfaces() < g.interfaces || g.ng.NNames() < g.names { // a new section
		g.interfaces, g.names, g.records = 0, 0, 0
	}
	for ; g.interfaces < g.ng.NInterfaces(); g.interfaces++ {
		i, _ := g.ng.Interface(g.interfaces) // it is in range
		g.count(i.Name, i.Comment, i.Description, i.Filter, i.OS, i.Statistics.Comment)
	}
	for ; g.names < g.ng.NNames(); g.names++ {
		record, _ := g.ng.Name(g.names) // likewise
		g.count(record.Names...)
	}
}

func (g *guard) count(texts ...string) {
	g.records += recordCost
	for _, s := range texts {
		g.records += stringCost + len(s)
	}
}
