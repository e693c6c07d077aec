// Package deploy holds what installs towtank: the Helm chart, the cloud
// permissions and the container image.
package deploy

import "embed"

// Chart has the chart's CRDs in chart/crds, and each controller's webhooks in chart/webhooks.
//
//go:embed chart/crds chart/webhooks
var Chart embed.FS
