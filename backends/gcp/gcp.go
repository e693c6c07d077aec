// Package gcp connects the engine's Compute port to Google's SDK.
package gcp

import (
	_ "cloud.google.com/go/auth/credentials"
	_ "cloud.google.com/go/compute/apiv1"
	_ "cloud.google.com/go/compute/metadata"
)
