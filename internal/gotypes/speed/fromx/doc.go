// Package fromx is generated from the .x form of the types of package speed.
package fromx
