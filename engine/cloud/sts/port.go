// Package sts is the interface ("port") to the Security Token Service. The SDK's client
// satisfies it as it is, and so does the fake.
package sts

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/towtank/towtank/engine/cloud"
)

// API is the service's name in injected faults, traces and pacing rules.
const API cloud.API = "sts"

// Port has the one request that the controllers make.
type Port interface {
	AssumeRole(context.Context, *sdk.AssumeRoleInput, ...func(*sdk.Options)) (*sdk.AssumeRoleOutput, error)
}

var _ Port = (*sdk.Client)(nil)

// AssumeRole is the port's operation.
const AssumeRole cloud.Operation = "sts:AssumeRole"
