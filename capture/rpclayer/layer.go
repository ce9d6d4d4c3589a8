// Package rpclayer connects package capture to github.com/gopacket/gopacket.
//
// [Feed] and [ReadFile] give packets to a [capture.Decoder], which sees every
// message. The layers [Datagram] and [Segment] look at one packet alone, so they
// cannot join a message that spans several, or pair a reply with its call.
package rpclayer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
)

// The layer types. Their numbers, which must be unique in a program, are made
// from that of RFC 5531 and those of UDP and TCP.
var (
	LayerTypeDatagram = register[Datagram](553117, "ONCRPC")
	LayerTypeSegment  = register[Segment](553106, "ONCRPCSegment")
)

type layer[L any] interface {
	*L
	gopacket.ApplicationLayer
	gopacket.DecodingLayer
}

func register[L any, P layer[L]](number int, name string) gopacket.LayerType {
	decode := func(data []byte, p gopacket.PacketBuilder) error {
		l := P(new(L))
		err := l.DecodeFromBytes(data, p)
		if err == nil {
			p.AddLayer(l)
			p.SetApplicationLayer(l)
		}
		return err
	}
	return gopacket.RegisterLayerType(number, gopacket.LayerTypeMetadata{Name: name, Decoder: gopacket.DecodeFunc(decode)})
}

// RegisterPorts makes gopacket decode these UDP and TCP ports as RPC. For TCP,
// gopacket.NewPacket also needs the option DecodeStreamsAsDatagrams. It changes
// gopacket's global tables, so call it before decoding starts.
func RegisterPorts(ports ...uint16) {
	for _, port := range ports {
		layers.RegisterUDPPortLayerType(layers.UDPPort(port), LayerTypeDatagram)
		layers.RegisterTCPPortLayerType(layers.TCPPort(port), LayerTypeSegment)
	}
}

// A Datagram is the message in a UDP packet. Its contents are the header, and
// its payload is the body.
type Datagram struct {
	layers.BaseLayer
	capture.Message
}

// DecodeFromBytes replaces all of l with the message in data.
func (l *Datagram) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	l.BaseLayer = layers.BaseLayer{}
	if err := l.Parse(data); err != nil {
		if errors.Is(err, header.ErrShort) {
			df.SetTruncated()
		}
		return fmt.Errorf("ONC RPC: %w", err)
	}
	l.BaseLayer = layers.BaseLayer{Contents: data, Payload: l.Body}
	if l.Body != nil { // it lies within data, so the capacities tell where
		l.Contents = data[:cap(data)-cap(l.Body)]
	}
	return nil
}

// LayerType returns [LayerTypeDatagram].
func (*Datagram) LayerType() gopacket.LayerType { return LayerTypeDatagram }

// CanDecode returns [LayerTypeDatagram].
func (*Datagram) CanDecode() gopacket.LayerClass { return LayerTypeDatagram }

// NextLayerType reports that no layer follows.
func (*Datagram) NextLayerType() gopacket.LayerType { return gopacket.LayerTypeZero }

// Payload returns the body.
func (l *Datagram) Payload() []byte { return l.Body }

// A Segment is the messages in a TCP segment that begins with a record. The last
// is truncated if it goes on in the next segment.
type Segment struct {
	layers.BaseLayer
	Messages []capture.Message
}

// DecodeFromBytes replaces all of l with the messages in data.
func (l *Segment) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	l.BaseLayer, l.Messages = layers.BaseLayer{Contents: data}, l.Messages[:0]
	var records record.Assembler
	defer records.Reset()
	records.Wrote(copy(records.Space(len(data)), data))
	for {
		rec, err := records.Next()
		size, truncated := len(rec), rec == nil
		if truncated {
			if err != nil || !records.Partial() {
				return err
			}
			df.SetTruncated()
			rec, _ = records.Head()
			size, _ = records.Size()
		}
		var m capture.Message
		err = m.Parse(slices.Clone(rec))
		switch m.Size, m.Truncated = size, truncated; {
		case err == nil, truncated && errors.Is(err, header.ErrShort) && len(rec) >= header.CallSize:
			l.Messages = append(l.Messages, m)
		case !truncated || len(l.Messages) == 0:
			return fmt.Errorf("ONC RPC: %w", err)
		}
		if truncated {
			return nil
		}
	}
}

// LayerType returns [LayerTypeSegment].
func (*Segment) LayerType() gopacket.LayerType { return LayerTypeSegment }

// CanDecode returns [LayerTypeSegment].
func (*Segment) CanDecode() gopacket.LayerClass { return LayerTypeSegment }

// NextLayerType reports that no layer follows.
func (*Segment) NextLayerType() gopacket.LayerType { return gopacket.LayerTypeZero }

// Payload returns nil: each message has its own body.
func (*Segment) Payload() []byte { return nil }
