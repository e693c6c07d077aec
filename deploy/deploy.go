// Package deploy holds what installs towtank: the Helm chart, the cloud
// permissions and the container image.
package deploy

import "embed"

// Chart has what a test needs to prepare an API server for towtank: the CRDs in
// chart/crds, and each controller's webhooks in chart/webhooks.
//
//go:embed chart/crds chart/webhooks
var Chart embed.FS
