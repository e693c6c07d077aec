// Package neg keeps hybrid network endpoint groups on Google Cloud.
package neg

// Name is the controller's name.
const Name = "neg"
