package rpclayer

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/oncrpc/oncrpc/capture"
)

// ErrFormat means that the input of [ReadFile] is not a capture.
var ErrFormat = errors.New("not a pcap or pcapng file")

// Feed gives a packet to d, if it has an IP layer. In a tunnel, that is the
// innermost one.
func Feed(d *capture.Decoder, p gopacket.Packet) {
	for _, l := range slices.Backward(p.Layers()) {
		if t := l.LayerType(); t != layers.LayerTypeIPv4 && t != layers.LayerTypeIPv6 {
			continue
		}
		// Layers are slices of the packet's data, so the capacities tell where.
		// Contents and payload together would lack IPv6's hop-by-hop header.
		data, head := p.Data(), l.LayerContents()
		if at := cap(data) - cap(head); len(head) > 0 && 0 <= at && at < len(data) && &data[at] == &head[0] {
			d.IP(p.Metadata().Timestamp, data[at:])
		} else {
			d.IP(p.Metadata().Timestamp, slices.Concat(head, l.LayerPayload()))
		}
		return
	}
}

// ReadFile gives d the packets of a pcap or pcapng file, which may be gzipped,
// and flushes it. The link types are Ethernet with or without VLAN tags,
// loopback, raw IP, and both kinds that Linux has for "any". If the file is cut
// short or damaged, or some packets have another link type, the rest is decoded
// before the error is returned.
func ReadFile(d *capture.Decoder, r io.Reader) error {
	defer d.Flush()
	var in guard
	source, link, err := open(r, &in)
	if err != nil {
		return err
	}
	var links linkLayers
	var unsupported error
	for n := 1; ; n++ {
		data, info, err := read(source)
		if in.taken = 0; err == io.EOF && in.err != nil {
			err = in.err
		}
		switch {
		case err == io.EOF && info.CaptureLength == 0:
			return unsupported
		case err == io.EOF || errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("the capture ends within packet %d: %w", n, io.ErrUnexpectedEOF)
		case err != nil:
			return fmt.Errorf("packet %d: %w", n, err)
		case len(info.AncillaryData) > 0: // pcapng has a link type for each interface
			link, _ = info.AncillaryData[0].(layers.LinkType)
		}
		if ip, ok := links.strip(link, data); ok {
			d.IP(info.Timestamp, ip)
		} else if unsupported == nil {
			unsupported = fmt.Errorf("packet %d: link type %d is not supported", n, link)
		}
	}
}

func open(r io.Reader, g *guard) (source gopacket.ZeroCopyPacketDataSource, link layers.LinkType, err error) {
	const bufferSize, gzipMagic, ngMagic = 256 << 10, "\x1f\x8b", "\n\r\r\n"
	defer survive(&err)
	raw := bufio.NewReader(r) // large reads pass it by
	g.r = raw
	if magic, _ := raw.Peek(2); string(magic) == gzipMagic {
		if g.r, err = gzip.NewReader(bufio.NewReaderSize(raw, bufferSize)); err != nil {
			return nil, 0, err
		}
	}
	in := bufio.NewReaderSize(g, bufferSize)
	switch magic, err := in.Peek(4); {
	case err == io.EOF:
		return nil, 0, fmt.Errorf("%w: it has %d bytes", ErrFormat, len(magic))
	case err != nil:
		return nil, 0, err
	case string(magic[:2]) == gzipMagic: // pcapgo would unzip it behind the guard
		return nil, 0, fmt.Errorf("%w: it is gzipped twice", ErrFormat)
	case string(magic) == ngMagic:
		if g.ng, err = pcapgo.NewNgReader(in, pcapgo.NgReaderOptions{WantMixedLinkType: true}); err != nil {
			return nil, 0, fmt.Errorf("%w: %w", ErrFormat, err)
		}
		return g.ng, 0, nil
	}
	classic, err := pcapgo.NewReader(in)
	if err != nil {
		return nil, 0, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	return classic, classic.LinkType(), nil
}

func read(source gopacket.ZeroCopyPacketDataSource) (data []byte, info gopacket.CaptureInfo, err error) {
	defer survive(&err)
	return source.ZeroCopyReadPacketData()
}

// survive turns a panic into an error. pcapgo trusts some fields of a file, such
// as lengths that are negative on 32-bit machines.
func survive(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("damaged capture: %v", v)
	}
}

// linkLayers holds gopacket's decoders for what precedes IP.
type linkLayers struct {
	ethernet layers.Ethernet
	vlan     layers.Dot1Q
	loopback layers.Loopback
	cooked   layers.LinuxSLL
	cooked2  layers.LinuxSLL2
}

// strip returns the IP packet in a frame, if any, and whether it knows the link.
func (l *linkLayers) strip(link layers.LinkType, data []byte) (ip []byte, ok bool) {
	const rawOnBSD, rawOnOpenBSD = 12, 14
	var first gopacket.DecodingLayer
	switch link {
	case layers.LinkTypeEthernet:
		first = &l.ethernet
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		first = &l.loopback
	case layers.LinkTypeLinuxSLL:
		first = &l.cooked
	case layers.LinkTypeLinuxSLL2:
		first = &l.cooked2
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6, rawOnBSD, rawOnOpenBSD:
		return data, true
	default:
		return nil, false
	}
	for layer := first; layer.DecodeFromBytes(data, gopacket.NilDecodeFeedback) == nil; layer = &l.vlan {
		data = layer.LayerPayload()
		if next := layer.NextLayerType(); next == layers.LayerTypeIPv4 || next == layers.LayerTypeIPv6 {
			return data, true
		} else if next != layers.LayerTypeDot1Q {
			break
		}
	}
	return nil, true
}
