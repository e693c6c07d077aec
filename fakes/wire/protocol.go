package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/encoding/cbor"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"
	"github.com/aws/smithy-go/transport/http/protocol/rpcv2"
)

// A protocol is how a [smithyService] writes its bodies and its errors.
type protocol struct {
	// codec is the SDK's client-side codec, used backwards: it reads a request as if it were a
	// response, and writes a reply as if it were a request.
	codec smithyhttp.ClientProtocol
	// checkSyntax comes before the codec, which overlooks some broken lists and maps.
	checkSyntax func(body []byte) error
	// marshal writes an error's fields.
	marshal func(fields map[string]string) []byte
	header  http.Header
	// malformed is the code for a request that cannot be read.
	malformed string
	// statuses maps this protocol's own error codes to HTTP statuses, on top of the package's table.
	statuses map[string]int
	// rest is whether the URL holds part of an input.
	rest bool
}

// anyService returns a nameless service schema. That suits every codec, since the name goes only into a request's path or headers.
func anyService() *smithy.ServiceSchema {
	return smithy.NewServiceSchema(smithy.NewSchema(smithy.ShapeID{}, smithy.ShapeTypeService, 0), "")
}

func awsJSON() protocol {
	return protocol{
		codec:       awsjson.New11(anyService()),
		checkSyntax: func(body []byte) error { return json.Unmarshal(body, new(json.RawMessage)) },
		marshal: func(fields map[string]string) []byte {
			body, _ := json.Marshal(fields) // Strings always encode.
			return body
		},
		header:    http.Header{"Content-Type": {"application/x-amz-json-1.1"}},
		malformed: "SerializationException",
	}
}

// restJSON has the bodies of awsJSON, since Lattice renames no member and puts none in a header.
func restJSON() protocol {
	p := awsJSON()
	p.rest = true
	p.malformed = "ValidationException"
	p.header = http.Header{"Content-Type": {"application/json"}}
	p.statuses = map[string]int{
		"ServiceQuotaExceededException": http.StatusPaymentRequired,
		"AccessDeniedException":         http.StatusForbidden,
		"ResourceNotFoundException":     http.StatusNotFound,
		codeUnknownOperation:            http.StatusNotFound,
		"ConflictException":             http.StatusConflict,
		"ThrottlingException":           http.StatusTooManyRequests,
	}
	return p
}

func rpcCBOR() protocol {
	return protocol{
		codec: rpcv2.NewCBOR(anyService()),
		checkSyntax: func(body []byte) error {
			_, err := cbor.Decode(body)
			return err
		},
		marshal: func(fields map[string]string) []byte {
			encoded := cbor.Map{}
			for key, value := range fields {
				encoded[key] = cbor.String(strings.ToValidUTF8(value, "?"))
			}
			return cbor.Encode(encoded)
		},
		header:    http.Header{"Content-Type": {"application/cbor"}, "Smithy-Protocol": {"rpc-v2-cbor"}},
		malformed: "SerializationException",
		statuses:  map[string]int{codeUnknownOperation: http.StatusNotFound},
	}
}

// withBodies tells a codec that there is an input and an output, which is all that it asks of their schemas.
func withBodies(operation *smithy.Schema) *smithy.OperationSchema {
	return smithy.NewOperationSchema(operation, operation, operation)
}

func (p protocol) decode(operation *smithy.Schema, body []byte, in smithy.Deserializable) (err error) {
	if len(body) == 0 {
		return nil
	}
	defer func() { // The codecs were written for a server's replies, and trust them.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its body cannot be read: %v", cause)
		}
	}()
	if err := p.checkSyntax(body); err != nil {
		return err
	}
	response := &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}
	return p.codec.DeserializeResponse(context.Background(), withBodies(operation), nil, &smithyhttp.Response{Response: response}, in)
}

func (p protocol) encode(operation *smithy.Schema, out smithy.Serializable) ([]byte, error) {
	request := smithyhttp.NewStackRequest().(*smithyhttp.Request)
	if err := p.codec.SerializeRequest(context.Background(), withBodies(operation), out, request); err != nil || request.GetStream() == nil {
		return nil, err
	}
	return io.ReadAll(request.GetStream())
}

func (p protocol) succeed(w http.ResponseWriter, operation *smithy.Schema, out smithy.Serializable) {
	body, err := p.encode(operation, out)
	if err != nil {
		p.fail(w, err)
		return
	}
	status := http.StatusOK
	if bound, is := binding(operation); is && p.rest {
		status = bound.Code
	}
	p.send(w, status, body)
}

func (p protocol) fail(w http.ResponseWriter, err error) {
	f := failureOf(err)
	fields := map[string]string{"message": f.message}
	if !p.rest {
		// A client reads the field as its schema spells it, and the tagging API spells it "Message".
		fields["__type"] = f.code
		fields["Message"] = f.message
	}
	body := p.marshal(fields)
	if typed, is := errors.AsType[modelledError](err); is && p.rest {
		if whole, err := p.encode(anyService().Schema, typed); err == nil {
			body = whole
		}
	}
	w.Header().Set("X-Amzn-Errortype", f.code)
	p.send(w, cmp.Or(p.statuses[f.code], f.status), body)
}

// A modelledError is one of an SDK's own types, which may have more members than a message.
type modelledError interface {
	error
	smithy.Serializable
}

func (p protocol) send(w http.ResponseWriter, status int, body []byte) {
	maps.Copy(w.Header(), p.header)
	w.WriteHeader(status)
	if status != http.StatusNoContent {
		_, _ = w.Write(body) // A client that has gone needs no reply.
	}
}
