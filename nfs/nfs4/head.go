package nfs4

import "slices"

// AppendXDRHead appends v with the data of a final WRITE left empty, and returns
// that data. It serves xdr.Options.AppendHead, by which package rpc sends it
// without a copy.
func (v *COMPOUND4args) AppendXDRHead(b []byte) (head, tail []byte, err error) {
	if last := len(v.Argarray) - 1; last >= 0 && v.Argarray[last].Opwrite() != nil {
		w, write := *v, *v.Argarray[last].Opwrite()
		tail, write.Data = write.Data, nil
		w.Argarray = slices.Clone(v.Argarray)
		w.Argarray[last].Arm, v = &write, &w
	}
	head, err = v.AppendXDR(b)
	return head, tail, err
}

// AppendXDRHead is [COMPOUND4args.AppendXDRHead] for the data of a final READ.
func (v *COMPOUND4res) AppendXDRHead(b []byte) (head, tail []byte, err error) {
	if last := len(v.Resarray) - 1; last >= 0 && v.Resarray[last].Opread() != nil && v.Resarray[last].Opread().Status == NFS4_OK {
		w, read := *v, *v.Resarray[last].Opread()
		tail, read.Resok4.Data = read.Resok4.Data, nil
		w.Resarray = slices.Clone(v.Resarray)
		w.Resarray[last].Arm, v = &read, &w
	}
	head, err = v.AppendXDR(b)
	return head, tail, err
}
